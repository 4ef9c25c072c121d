using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Cilc.Marshalling;

/// <summary>
/// What <see cref="Marshal"/> does with structures and delegates. A generic form uses the code generated for its type
/// argument; the others look the type up in a table, which only programs that use them carry.
/// </summary>
internal static unsafe class MarshalClass
{
    private const string Target = "System.Runtime.InteropServices.Marshal";

    [Replace(Target)]
    private static int SizeOf<T>()
    {
        RequireNonGeneric(typeof(T), nameof(T));
        return Measured(Generated.NativeSize<T>(), typeof(T));
    }

    [Replace(Target)]
    private static int SizeOf<T>(T structure) =>
        typeof(T).IsValueType && !typeof(T).IsGenericType ? Measured(Generated.NativeSize<T>(), typeof(T)) : Marshal.SizeOf((object)structure!);

    [Replace(Target)]
    private static int SizeOfHelper(RuntimeType type, bool throwIfNotMarshalable) =>
        type == typeof(void) ? 1
        : type.IsByRef || type.IsGenericParameter ? throw Unmeasurable(type)
        : NativeType.Of(type).IsTypeDesc ? sizeof(nint) : Measured(Structure.Find(type)?.Size ?? -1, type);

    [Replace(Target)]
    private static nint OffsetOf<T>(string fieldName) =>
        Located(Generated.NativeOffset<T>(fieldName), Generated.NativeSize<T>(), typeof(T), fieldName);

    [Replace(Target)]
    private static nint OffsetOf(Type t, string fieldName)
    {
        ArgumentNullException.ThrowIfNull(t);
        if (t is not RuntimeType)
            throw new ArgumentException(SR.Argument_MustBeRuntimeFieldInfo, nameof(fieldName));
        Structure? layout = Structure.Find(t);
        return Located(layout?.OffsetOf(fieldName) ?? -1, layout?.Size ?? -1, t, fieldName);
    }

    [Replace(Target)]
    private static void StructureToPtr<T>(T structure, nint ptr, bool fDeleteOld)
    {
        if (!typeof(T).IsValueType || typeof(T).IsGenericType)
        {
            StructureToPtr((object)structure!, ptr, fDeleteOld);
            return;
        }
        Transfer transfer = At(ptr);
        if (!Generated.HasLayout<T>())
            throw Structure.NoLayout(nameof(structure));
        if (fDeleteOld)
            Generated.FreeFields<T>(ref transfer);
        Generated.FieldsToNative<T>(ref Unsafe.As<T, byte>(ref structure), ref transfer);
    }

    [Replace(Target)]
    private static void StructureToPtr(object structure, nint ptr, bool fDeleteOld)
    {
        Transfer transfer = At(ptr);
        ArgumentNullException.ThrowIfNull(structure);
        if (RuntimeHelpers.GetMethodTable(structure)->HasInstantiation)
            throw new ArgumentException(SR.Argument_NeedNonGenericObject, nameof(structure));
        Structure layout = Structure.Of(structure);
        if (fDeleteOld)
            layout.Free(transfer);
        layout.Write(ref RuntimeHelpers.GetRawData(structure), transfer);
    }

    [Replace(Target)]
    private static T? PtrToStructure<T>(nint ptr)
    {
        if (ptr == 0)
            return (T?)(object?)null;
        RequireNonGeneric(typeof(T), nameof(T));
        T structure = Generated.Construct<T>();
        if (!Generated.HasLayout<T>())
            throw Structure.NoLayout(nameof(structure));
        Transfer transfer = At(ptr);
        Generated.FieldsToManaged<T>(ref Fields<T>.Data(ref structure), ref transfer);
        return structure;
    }

    [Replace(Target)]
    private static object? PtrToStructure(nint ptr, Type structureType)
    {
        ArgumentNullException.ThrowIfNull(structureType);
        if (ptr == 0)
            return null;
        RequireNonGeneric(structureType, nameof(structureType));
        if (structureType is not RuntimeType)
            throw new ArgumentException(SR.Argument_MustBeRuntimeType, nameof(structureType));
        if (Structure.Find(structureType) is not { } layout)
        {
            // On dotnet the instance is made first, so a type that can have none fails for that reason.
            if (Intrinsics.IsOpen())
                Activator.CreateInstance(structureType, nonPublic: true);
            throw Structure.NoLayout("structure");
        }
        object structure = layout.Create();
        layout.Read(ref RuntimeHelpers.GetRawData(structure), At(ptr));
        return structure;
    }

    [Replace(Target)]
    private static void PtrToStructureHelper(nint ptr, object structure, bool allowValueClasses)
    {
        if (!allowValueClasses && structure is ValueType)
            throw new ArgumentException(SR.Argument_StructMustNotBeValueClass, nameof(structure));
        Structure.Of(structure).Read(ref RuntimeHelpers.GetRawData(structure), At(ptr));
    }

    [Replace(Target)]
    private static void DestroyStructure<T>(nint ptr)
    {
        Transfer transfer = At(ptr);
        RequireNonGeneric(typeof(T), "structuretype");
        if (!Generated.HasLayout<T>())
            throw Structure.NoLayout("structuretype");
        Generated.FreeFields<T>(ref transfer);
    }

    [Replace(Target)]
    private static void DestroyStructure(nint ptr, Type structuretype)
    {
        Transfer transfer = At(ptr);
        ArgumentNullException.ThrowIfNull(structuretype);
        RequireNonGeneric(structuretype, nameof(structuretype));
        (Structure.Find(structuretype) ?? throw Structure.NoLayout(nameof(structuretype))).Free(transfer);
    }

    [Replace(Target)]
    private static nint GetFunctionPointerForDelegate<TDelegate>(TDelegate d)
    {
        ArgumentNullException.ThrowIfNull(d);
        return FunctionPointer<TDelegate>.For((Delegate)(object)d);
    }

    [Replace(Target)]
    private static nint GetFunctionPointerForDelegateInternal(Delegate d) => FunctionPointer<Delegate>.For(d);

    [Replace(Target)]
    private static TDelegate GetDelegateForFunctionPointer<TDelegate>(nint ptr)
    {
        ArgumentNullException.ThrowIfNull(ptr);
        RequireNonGeneric(typeof(TDelegate), nameof(TDelegate));
        if (!typeof(TDelegate).IsAssignableTo(typeof(MulticastDelegate)))
            throw new ArgumentException(SR.Arg_MustBeDelegate, nameof(TDelegate));
        return (TDelegate)(object)FunctionPointer<TDelegate>.ToDelegate(ptr);
    }

    [Replace(Target)]
    private static Delegate GetDelegateForFunctionPointerInternal(nint ptr, RuntimeType t) => Thunks.DelegateAt(ptr) ?? Callback.Of(t).Wrap(ptr);

    private static Transfer At(nint ptr)
    {
        ArgumentNullException.ThrowIfNull(ptr);
        return new Transfer { Address = (byte*)ptr };
    }

    private static void RequireNonGeneric(Type type, string parameter)
    {
        if (type.IsGenericType)
            throw new ArgumentException(SR.Argument_NeedNonGenericType, parameter);
    }

    private static int Measured(int size, Type type) => size >= 0 ? size : throw Unmeasurable(type);

    private static int Located(int offset, int size, Type type, string fieldName)
    {
        ArgumentNullException.ThrowIfNull(fieldName, "name");
        Measured(size, type);
        return offset >= 0 ? offset : throw new ArgumentException(SR.Format(SR.Argument_OffsetOfFieldNotFound, type.FullName), nameof(fieldName));
    }

    private static Exception Unmeasurable(Type type) => new ArgumentException(
        "Type '" + type + "' cannot be marshaled as an unmanaged structure; no meaningful size or offset can be computed.");
}
