using System;
using System.Reflection;
using System.Runtime.CompilerServices;

namespace Cilc;

/// <summary>Makes attributes from the bytes of their arguments (ECMA-335 II.23.3).</summary>
[OpenOnly]
internal static unsafe class CustomAttributes
{
    private const string AttributeType = "System.Reflection.CustomAttribute";
    private const ushort Prolog = 1;
    private const int NullArray = -1;

    /// <summary>Runs the constructor, and leaves <paramref name="position"/> at the first named argument.</summary>
    [Replace(AttributeType)]
    private static object CreateCustomAttributeInstance(RuntimeModule module, RuntimeType type, IRuntimeMethodInfo constructor,
        ref nint position, nint end, out int namedCount)
    {
        var rest = new Blob((byte*)position, end - position);
        if (rest.Length < sizeof(ushort) || rest.Read<ushort>() != Prolog)
            throw new CustomAttributeFormatException();

        var signature = new Signature(constructor, type);
        // The stack is scanned conservatively, so these words keep the arguments alive.
        nint* references = stackalloc nint[signature._arguments.Length];
        void** addresses = stackalloc void*[signature._arguments.Length];
        for (int i = 0; i < signature._arguments.Length; i++)
        {
            RuntimeType parameter = signature._arguments[i];
            object? value = *(object?*)&references[i] = ReadValue(ref rest, parameter, module);
            addresses[i] = parameter.IsValueType ? Unsafe.AsPointer(ref RuntimeHelpers.GetRawData(value!)) : &references[i];
        }
        namedCount = rest.IsEmpty ? 0 : rest.Read<ushort>();
        position = (nint)rest.Start;
        return Invocation.InvokeMethod(null, addresses, signature, isConstructor: true)!;
    }

    [Replace(AttributeType)]
    private static void GetPropertyOrFieldData(RuntimeModule module, ref nint position, nint end, out string name, out bool isProperty,
        out RuntimeType? type, out object? value)
    {
        var rest = new Blob((byte*)position, end - position);
        isProperty = ReadCode(ref rest) == CustomAttributeEncoding.Property;
        type = ReadType(ref rest, module);
        name = rest.ReadString() ?? throw new CustomAttributeFormatException();
        value = ReadValue(ref rest, type, module);
        position = (nint)rest.Start;
    }

    [Replace(AttributeType)]
    private static bool ParseAttributeUsageAttribute(ConstArray blob, out AttributeTargets targets,
        out bool allowMultiple, out bool inherited)
    {
        var rest = new Blob((byte*)blob.m_constArray, blob.m_length);
        bool isValid = rest.Read<ushort>() == Prolog;
        (targets, allowMultiple, inherited) = (rest.Read<AttributeTargets>(), false, true);
        for (int left = rest.Read<ushort>(); left > 0; left--)
        {
            // Both named arguments are Boolean properties.
            rest.Take(2);
            ref bool named = ref rest.ReadString() == nameof(AttributeUsageAttribute.Inherited) ? ref inherited : ref allowMultiple;
            named = rest.Read<byte>() != 0;
        }
        return isValid;
    }

    /// <summary>Reflection hides an attribute that its bearer has no access to.</summary>
    [QCall]
    private static Interop.BOOL RuntimeMethodHandle_IsCAVisibleFromDecoratedType(QCallTypeHandle attribute,
        RuntimeMethodHandleInternal constructor, QCallTypeHandle decorated, QCallModule module)
    {
        Failure.Check(cilc_attribute_is_visible(attribute._handle, constructor.m_handle, decorated._handle, module._module, out bool isVisible));
        return isVisible ? Interop.BOOL.TRUE : Interop.BOOL.FALSE;
    }

    [RuntimeImport("cilc_attribute_is_visible")]
    private static extern Failure* cilc_attribute_is_visible(nint attribute, nint constructor, nint decorated, nint module, out bool isVisible);

    private static CustomAttributeEncoding ReadCode(ref Blob rest) => (CustomAttributeEncoding)rest.Read<byte>();

    private static RuntimeType ReadType(ref Blob rest, RuntimeModule module) => (RuntimeType)(ReadCode(ref rest) switch
    {
        CustomAttributeEncoding.Array => ReadType(ref rest, module).MakeArrayType(),
        CustomAttributeEncoding.Enum => ReadTypeName(ref rest, module) ?? throw new CustomAttributeFormatException(),
        CustomAttributeEncoding.Object => typeof(object),
        CustomAttributeEncoding.Type => typeof(Type),
        CustomAttributeEncoding.String => typeof(string),
        CustomAttributeEncoding.Boolean => typeof(bool),
        CustomAttributeEncoding.Char => typeof(char),
        CustomAttributeEncoding.SByte => typeof(sbyte),
        CustomAttributeEncoding.Byte => typeof(byte),
        CustomAttributeEncoding.Int16 => typeof(short),
        CustomAttributeEncoding.UInt16 => typeof(ushort),
        CustomAttributeEncoding.Int32 => typeof(int),
        CustomAttributeEncoding.UInt32 => typeof(uint),
        CustomAttributeEncoding.Int64 => typeof(long),
        CustomAttributeEncoding.UInt64 => typeof(ulong),
        CustomAttributeEncoding.Float => typeof(float),
        CustomAttributeEncoding.Double => typeof(double),
        _ => throw new CustomAttributeFormatException(),
    });

    private static RuntimeType? ReadTypeName(ref Blob rest, RuntimeModule module) =>
        rest.ReadString() is { } name ? TypeNameResolver.GetTypeReferencedByCustomAttribute(name, module) : null;

    private static object? ReadValue(ref Blob rest, RuntimeType exposed, RuntimeModule module)
    {
        NativeType type = NativeType.Of(exposed);
        if (type.IsPrimitive)
            return RuntimeHelpers.Box(type.Table, ref *rest.Take((nint)type.SlotSize).Start);
        if (type.IsVector)
            return ReadArray(ref rest, type, module);
        if (exposed == typeof(string))
            return rest.ReadString();
        if (exposed == typeof(Type))
            return ReadTypeName(ref rest, module);
        // Only an array may hold further objects, so malformed bytes cannot nest without end.
        if (exposed != typeof(object) || (CustomAttributeEncoding)rest.Next == CustomAttributeEncoding.Object)
            throw new CustomAttributeFormatException();
        return ReadValue(ref rest, ReadType(ref rest, module), module);
    }

    private static Array? ReadArray(ref Blob rest, NativeType type, RuntimeModule module)
    {
        int length = rest.Read<int>();
        if (length == NullArray)
            return null;
        if (length < 0 || length > rest.Length)
            throw new CustomAttributeFormatException();
        Array array = Arrays.NewVector(type, length);
        for (int i = 0; i < length; i++)
            array.SetValue(ReadValue(ref rest, type.Element.Exposed, module), i);
        return array;
    }
}
