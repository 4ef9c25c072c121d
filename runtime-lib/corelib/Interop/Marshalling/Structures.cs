using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Cilc.Marshalling;

/// <summary>A struct, or an instance of a class, whose fields lie in place.</summary>
internal struct Fields<T> : IMarshaller<T>
{
    public static void ToNative(ref T value, ref Transfer transfer)
    {
        if (typeof(T).IsValueType || value != null)
            Generated.FieldsToNative<T>(ref Data(ref value), ref transfer);
    }

    public static void ToManaged(ref T value, ref Transfer transfer)
    {
        if (!typeof(T).IsValueType)
            value = (T)Intrinsics.Allocate<T>();
        Generated.FieldsToManaged<T>(ref Data(ref value), ref transfer);
    }

    public static void Free(ref Transfer transfer) => Generated.FreeFields<T>(ref transfer);

    public static ref byte Data(ref T value) =>
        ref typeof(T).IsValueType ? ref Unsafe.As<T, byte>(ref value) : ref RuntimeHelpers.GetRawData(value!);
}

/// <summary>A pointer to a copy of an object's fields. An instance of a derived class brings its own.</summary>
internal static unsafe class ClassPointer<T> where T : class
{
    public static void Reserve(ref T? value, ref Transfer transfer)
    {
        transfer.Held = value == null || value.GetType() == typeof(T) ? null : Structure.Of(value);
        transfer.Pointer = value == null ? null : Heap.Allocate(1, Layout(transfer).Size);
    }

    public static void ToNative(ref T? value, ref Transfer transfer)
    {
        Reserve(ref value, ref transfer);
        WriteBack(ref value, ref transfer);
    }

    public static void Create(ref T? value, ref Transfer transfer)
    {
        transfer.Held = null;
        value = transfer.Pointer == null ? null : Unsafe.As<T>(Intrinsics.Allocate<T>());
    }

    public static void ToManaged(ref T? value, ref Transfer transfer)
    {
        Create(ref value, ref transfer);
        ReadBack(ref value, ref transfer);
    }

    public static void ReadBack(ref T? value, ref Transfer transfer)
    {
        if (value != null)
            Layout(transfer).Read(ref RuntimeHelpers.GetRawData(value), transfer.At(transfer.Pointer));
    }

    public static void WriteBack(ref T? value, ref Transfer transfer)
    {
        if (value != null)
            Layout(transfer).Write(ref RuntimeHelpers.GetRawData(value), transfer.At(transfer.Pointer));
    }

    public static void Free(ref Transfer transfer)
    {
        if (transfer.Pointer != null)
            Layout(transfer).Free(transfer.At(transfer.Pointer));
        Heap.Free(transfer.Pointer);
    }

    private static Structure Layout(in Transfer transfer) => Unsafe.As<Structure>(transfer.Held) ?? Structure<T>.Instance;
}

/// <summary>A blittable object is passed where it lies, unless it is of a derived class.</summary>
internal static unsafe class PinnedClass<T> where T : class
{
    public static void ToNative(ref T? value, ref Transfer transfer)
    {
        if (value != null && value.GetType() != typeof(T))
            ClassPointer<T>.ToNative(ref value, ref transfer);
        else
            transfer.Pointer = value == null ? null : (byte*)Unsafe.AsPointer(ref RuntimeHelpers.GetRawData(value));
    }

    public static void ReadBack(ref T? value, ref Transfer transfer)
    {
        if (transfer.Held != null)
            ClassPointer<T>.ReadBack(ref value, ref transfer);
    }

    public static void Free(ref Transfer transfer)
    {
        if (transfer.Held != null)
            ClassPointer<T>.Free(ref transfer);
    }
}

/// <summary>The native form of a type that is only known at run time.</summary>
internal abstract unsafe class Structure
{
    /// <summary>Negative if there is no native form.</summary>
    public abstract int Size { get; }

    public abstract int OffsetOf(string field);

    public abstract object Create();

    public abstract void Write(ref byte fields, Transfer transfer);

    public abstract void Read(ref byte fields, Transfer transfer);

    public abstract void Free(Transfer transfer);

    public static Structure Of(object structure) => Find(structure.GetType()) ?? throw NoLayout(nameof(structure));

    /// <summary>Null if the type declares no layout.</summary>
    public static Structure? Find(Type type) =>
        TypeTable.Find<Structure>(Generated.StructureTable(), type) ?? (type.IsAutoLayout ? null : throw Unsupported.Marshalling(type));

    public static Exception NoLayout(string parameter) => new ArgumentException(SR.Argument_MustHaveLayoutOrBeBlittable, parameter);
}

internal sealed class Structure<T> : Structure
{
    public static readonly Structure Instance = new Structure<T>();

    public override int Size => Generated.NativeSize<T>();

    public override int OffsetOf(string field) => Generated.NativeOffset<T>(field);

    public override object Create() => Generated.Construct<T>()!;

    public override void Write(ref byte fields, Transfer transfer) => Generated.FieldsToNative<T>(ref fields, ref transfer);

    public override void Read(ref byte fields, Transfer transfer) => Generated.FieldsToManaged<T>(ref fields, ref transfer);

    public override void Free(Transfer transfer) => Generated.FreeFields<T>(ref transfer);
}

/// <summary>The tables that the compiler writes for the methods of <see cref="Marshal"/> that take a type or an object.</summary>
internal static unsafe class TypeTable
{
    public static T? Find<T>(nint* table, Type type) where T : class
    {
        nint handle = type.TypeHandle.Value;
        while (table[0] != 0 && table[0] != handle)
            table += 2;
        nint maker = table[0] != 0 ? table[1] : Intrinsics.IsOpen() ? MakeEntry(typeof(T) == typeof(Callback), handle) : 0;
        return maker == 0 ? null : ((delegate*<T>)maker)();
    }

    /// <summary>What a table would hold for a type that the program does not name, or zero.</summary>
    private static nint MakeEntry(bool isCallback, nint type)
    {
        Failure.Check(cilc_marshalling_entry(isCallback, type, out nint maker));
        return maker;
    }

    [RuntimeImport("cilc_marshalling_entry")]
    private static extern Failure* cilc_marshalling_entry(bool isCallback, nint type, out nint maker);

    // The compiler fills the tables with instances of these.
    public static Structure StructureOf<T>() => Structure<T>.Instance;

    public static Callback CallbackOf<T>() => new Callback<T>();
}
