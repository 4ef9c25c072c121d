using System;
using System.Reflection;
using System.Runtime.CompilerServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Cilc;

// The rarer cases of boxing and unboxing in compiled code.
internal static unsafe partial class Helpers
{
    /// <summary>For a value that is not exactly of the type. An enum and its underlying type unbox as each other.</summary>
    [MethodImpl(NoInlining)]
    public static void CheckUnbox(MethodTable* type, object? value)
    {
        if (value == null)
            ThrowNullReference();
        NativeType want = new(type), have = NativeType.OfInstance(value);
        if (!want.IsPrimitive || !have.IsPrimitive || want.Record->ElementType != have.Record->ElementType)
            ThrowInvalidCast(type, value);
    }

    public static object? BoxNullable<T>(T? value) where T : struct
    {
        if (!value.hasValue)
            return null;
        return value.value;
    }

    public static T? UnboxNullable<T>(object? value) where T : struct
    {
        if (value == null)
            return null;
        if (RuntimeHelpers.GetMethodTable(value) != Intrinsics.MethodTableOf<T>())
            ThrowInvalidCast(Intrinsics.MethodTableOf<T?>(), value);
        return Unsafe.As<byte, T>(ref RuntimeHelpers.GetRawData(value));
    }
}

/// <summary>Allocates, boxes and clones objects whose type is only known at run time.</summary>
internal static unsafe class Objects
{
    private const string MethodTableType = "System.Runtime.CompilerServices.MethodTable";
    private const string RuntimeHelpersType = "System.Runtime.CompilerServices.RuntimeHelpers";

    public static object Allocate(NativeType type) =>
        (type.Record->Flags & RecordFlags.Constructed) != 0 ? Helpers.AllocateObject(type.Table) : throw Unsupported.Unconstructed(type);

    [Replace("System.Runtime.CompilerServices.CastHelpers")]
    private static object Box(MethodTable* type, ref byte value)
    {
        Demands.BoxedElements();
        return BoxValue(new(type), ref value);
    }

    /// <summary>Not for <c>Nullable&lt;T&gt;</c>.</summary>
    public static object BoxValue(NativeType type, ref byte value)
    {
        object box = Allocate(type);
        CopyInto(box, ref value, type.Record->ValueSize);
        return box;
    }

    [Replace("System.RuntimeType", "Box")]
    private static object? BoxAs(RuntimeType exposed, ref byte value)
    {
        NativeType type = NativeType.Of(exposed);
        if (type.IsTypeDesc || type.ContainsGenericParameters)
            throw new ArgumentException(SR.Arg_TypeNotSupported);
        if (type.Kind == CorElementType.ELEMENT_TYPE_VOID)
            throw new ArgumentException(SR.NotSupported_Type);
        if (type.IsByRefLike)
            throw new NotSupportedException(SR.NotSupported_ByRefLike);
        return type.IsValueType ? RuntimeHelpers.Box(type.Table, ref value) : Unsafe.As<byte, object?>(ref value);
    }

    [Replace("System.Object", "MemberwiseClone")]
    private static object Clone(object original)
    {
        MethodTable* type = RuntimeHelpers.GetMethodTable(original);
        object clone = type->HasComponentSize
            ? Helpers.AllocateElements(type, Unsafe.As<RawArrayData>(original).Length)
            : Helpers.AllocateObject(type);
        CopyInto(clone, ref RuntimeHelpers.GetRawData(original), RuntimeHelpers.GetRawObjectDataSize(original));
        return clone;
    }

    private static void CopyInto(object target, ref byte source, nuint size)
    {
        if (RuntimeHelpers.GetMethodTable(target)->ContainsGCPointers)
            Buffer.BulkMoveWithWriteBarrier(ref RuntimeHelpers.GetRawData(target), ref source, size);
        else
            SpanHelpers.Memmove(ref RuntimeHelpers.GetRawData(target), ref source, size);
    }

    [Replace(MethodTableType)]
    private static uint GetNumInstanceFieldBytes(ref MethodTable table)
    {
        NativeType type = new(Unsafe.AsPointer(ref table));
        return type.IsValueType ? type.Record->ValueSize : table.GetNumInstanceFieldBytesIfContainsGCPointers();
    }

    [Replace(MethodTableType)]
    private static CorElementType GetPrimitiveCorElementType(ref MethodTable table) =>
        Unsafe.As<MethodTable, MethodTableRecord>(ref table).Record->ElementType;

    [Replace(MethodTableType)]
    private static MethodTable* InstantiationArg0(ref MethodTable table) =>
        (MethodTable*)Unsafe.As<MethodTable, MethodTableRecord>(ref table).Record->Arguments[0];

    /// <summary>The framework has checked that both are boxes of one type.</summary>
    [Replace(RuntimeHelpersType)]
    private static bool ContentEquals(object left, object right) => SpanHelpers.SequenceEqual(
        ref RuntimeHelpers.GetRawData(left), ref RuntimeHelpers.GetRawData(right), NativeType.OfInstance(left).SlotSize);

    /// <summary>Zero for a type that has no size.</summary>
    [QCall]
    private static int ReflectionInvocation_SizeOf(QCallTypeHandle handle)
    {
        NativeType type = new((void*)handle._handle);
        return type.ContainsGenericParameters || type.Kind == CorElementType.ELEMENT_TYPE_VOID ? 0 : (int)type.SlotSize;
    }

    /// <summary>Asked only of a type for which the compiler left it open. "Yes" picks a route that suits every stream.</summary>
    [Replace("System.IO.Stream")]
    private static bool HasOverriddenSlow(MethodTable* type, bool isRead) => true;
}
