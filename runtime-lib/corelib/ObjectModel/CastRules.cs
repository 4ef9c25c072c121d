using System;
using System.Collections.Generic;
using System.Reflection;
using System.Runtime.CompilerServices;

namespace Cilc;

/// <summary>
/// Whether a value of one type, boxed if need be, is also of another: ECMA-335 I.8.7, as CoreCLR reads it.
/// <see cref="Casts"/> caches the answers.
/// </summary>
internal static unsafe class CastRules
{
    /// <summary>A variance question that is being answered. If it comes up again meanwhile, the answer is no.</summary>
    private struct Pending
    {
        public void* From;
        public void* To;
        public Pending* Outer;
    }

    public static bool IsCompatible(NativeType from, NativeType to) => IsCompatible(from, to, null);

    private static bool IsCompatible(NativeType from, NativeType to, Pending* pending)
    {
        if (from.Handle == to.Handle)
            return true;
        if (to.Handle == Intrinsics.MethodTableOf<object>())
            return !from.IsTypeDesc || from.IsGenericParameter;
        if (from.IsTypeDesc || to.IsTypeDesc)
            return from.Kind == to.Kind && from.HasElement && IsElementCompatible(from.Element, to.Element, pending);
        if (to.IsArray)
            return from.IsArray && IsShapeCompatible(from, to) && IsElementCompatible(from.Element, to.Element, pending);
        if (to.Table->IsInterface)
            return Implements(from, to, pending);

        for (MethodTable* type = from.Table; type != null; type = type->ParentMethodTable)
        {
            if (IsSameOrVariant(new(type), to, pending))
                return true;
        }
        return false;
    }

    private static bool Implements(NativeType from, NativeType to, Pending* pending)
    {
        if (from.IsVector && IsVectorInterface(to))
            return IsElementCompatible(from.Element, to.Argument(0), pending);
        if (from.Table->IsInterface && IsSameOrVariant(from, to, pending))
            return true;

        for (int i = 0; i < from.Table->InterfaceCount; i++)
        {
            if (IsSameOrVariant(new(from.Table->InterfaceMap[i]), to, pending))
                return true;
        }
        return false;
    }

    private static bool IsVectorInterface(NativeType type)
    {
        nint definition = (nint)type.Record->Definition;
        return definition == typeof(IEnumerable<>).TypeHandle.Value
            || definition == typeof(ICollection<>).TypeHandle.Value
            || definition == typeof(IList<>).TypeHandle.Value
            || definition == typeof(IReadOnlyCollection<>).TypeHandle.Value
            || definition == typeof(IReadOnlyList<>).TypeHandle.Value;
    }

    /// <summary>A vector passes for a one-dimensional array with bounds, but not the other way round.</summary>
    private static bool IsShapeCompatible(NativeType from, NativeType to) => to.IsVector ? from.IsVector : from.Rank == to.Rank;

    /// <summary>Elements are covariant if they are references. Integers and enums mix if they differ only in sign.</summary>
    private static bool IsElementCompatible(NativeType from, NativeType to, Pending* pending)
    {
        if (from.IsPrimitive && to.IsPrimitive)
            return WithoutSign(from) == WithoutSign(to);
        return IsReferenceCompatible(from, to, pending);
    }

    private static CorElementType WithoutSign(NativeType primitive) =>
        Array.GetNormalizedIntegralArrayElementType(primitive.Record->ElementType);

    private static bool IsReferenceCompatible(NativeType from, NativeType to, Pending* pending) =>
        from.Handle == to.Handle || (from.IsReferenceType && IsCompatible(from, to, pending));

    private static bool IsSameOrVariant(NativeType from, NativeType to, Pending* outer)
    {
        if (from.Handle == to.Handle)
            return true;
        if (!from.Table->IsConstructedGenericType || !to.Table->IsConstructedGenericType)
            return false;
        TypeRecord* target = to.Record;
        if (target->Variances == null || target->Definition != from.Record->Definition || IsPending(from, to, outer))
            return false;

        var pending = new Pending { From = from.Handle, To = to.Handle, Outer = outer };
        for (int i = 0; i < target->ArgumentCount; i++)
        {
            NativeType have = from.Argument(i), want = to.Argument(i);
            bool compatible = target->Variances[i] switch
            {
                Variance.Covariant => IsReferenceCompatible(have, want, &pending),
                Variance.Contravariant => IsReferenceCompatible(want, have, &pending),
                _ => have.Handle == want.Handle,
            };
            if (!compatible)
                return false;
        }
        return true;
    }

    private static bool IsPending(NativeType from, NativeType to, Pending* pending)
    {
        for (; pending != null; pending = pending->Outer)
        {
            if (pending->From == from.Handle && pending->To == to.Handle)
                return true;
        }
        return false;
    }
}
