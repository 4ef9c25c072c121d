using System;
using System.Numerics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using static System.Reflection.CorElementType;

namespace Cilc;

/// <summary>
/// Formats and lists enums. The framework's code for that is instantiated for all thirteen underlying types as soon as
/// one enum is printed, which every program does. Parsing stays the framework's, over <see cref="GetEnumInfo"/>.
/// </summary>
internal static unsafe class Enums
{
    private const string EnumType = "System.Enum";

    [Replace(EnumType, "ToString")]
    private static string Format(Enum value) => Format(NativeType.OfInstance(value), ref RuntimeHelpers.GetRawData(value), default);

    [Replace(EnumType, "ToString")]
    private static string Format(Enum value, string? format) =>
        Format(NativeType.OfInstance(value), ref RuntimeHelpers.GetRawData(value), format);

    [Replace(EnumType, "System.ISpanFormattable.TryFormat")]
    private static bool TryFormatBoxed(Enum value, Span<char> destination, out int written, ReadOnlySpan<char> format,
        IFormatProvider? provider) =>
        TryCopy(Format(NativeType.OfInstance(value), ref RuntimeHelpers.GetRawData(value), format), destination, out written);

    [Replace(EnumType, "TryFormat")]
    [Replace(EnumType, "TryFormatUnconstrained")]
    private static bool TryFormat<TEnum>(TEnum value, Span<char> destination, out int written, ReadOnlySpan<char> format) =>
        TryCopy(Format(new(Intrinsics.MethodTableOf<TEnum>()), ref Unsafe.As<TEnum, byte>(ref value), format), destination, out written);

    private static bool TryCopy(string text, Span<char> destination, out int written)
    {
        bool fits = text.TryCopyTo(destination);
        written = fits ? text.Length : 0;
        return fits;
    }

    private static string Format(NativeType type, ref byte data, ReadOnlySpan<char> format)
    {
        if (format.Length > 1)
            throw Enum.CreateInvalidFormatSpecifierException();
        ulong value = ValueTypes.ReadUnsigned(ref data, type.SlotSize);
        switch (format.IsEmpty ? 'G' : format[0])
        {
            case 'G' or 'g':
                EnumTable table = EnumTable.Of(type.Exposed);
                return (table.IsFlags ? table.FlagNamesOf(value) : table.NameOf(value)) ?? Number(type, value);
            case 'F' or 'f':
                return EnumTable.Of(type.Exposed).FlagNamesOf(value) ?? Number(type, value);
            case 'D' or 'd':
                return Number(type, value);
            case 'X' or 'x':
                return Hexadecimal(value, 2 * (int)type.SlotSize);
            default:
                throw Enum.CreateInvalidFormatSpecifierException();
        }
    }

    private static string Number(NativeType type, ulong value)
    {
        int unusedBits = 64 - 8 * (int)type.SlotSize;
        return type.Record->ElementType switch
        {
            ELEMENT_TYPE_I1 or ELEMENT_TYPE_I2 or ELEMENT_TYPE_I4 or ELEMENT_TYPE_I8 or ELEMENT_TYPE_I =>
                ((long)value << unusedBits >> unusedBits).ToString(),
            ELEMENT_TYPE_U1 or ELEMENT_TYPE_U2 or ELEMENT_TYPE_U4 or ELEMENT_TYPE_U8 or ELEMENT_TYPE_U => value.ToString(),
            ELEMENT_TYPE_CHAR => ((char)value).ToString(),
            // No language declares enums of floating-point numbers, whose formatting every program would then carry.
            _ => throw Enum.CreateUnknownEnumTypeException(),
        };
    }

    private static string Hexadecimal(ulong value, int digits) => System.Number.Int64ToHexStr((long)value, (char)('A' - 10), digits);

    [Replace(EnumType)]
    private static string? GetName(RuntimeType exposed, ulong value)
    {
        // The value was sign-extended from whatever integer type the caller had.
        NativeType type = NativeType.Of(exposed);
        if (!exposed.IsActualEnum)
            RuntimeType.ThrowMustBeEnum();
        int unusedBits = 64 - 8 * (int)type.SlotSize;
        ulong stored = value << unusedBits >> unusedBits;
        bool isSigned = type.Record->ElementType is ELEMENT_TYPE_I1 or ELEMENT_TYPE_I2 or ELEMENT_TYPE_I4;
        ulong extended = isSigned ? (ulong)((long)value << unusedBits >> unusedBits) : stored;
        return extended == value ? EnumTable.Of(exposed).NameOf(stored) : null;
    }

    [Replace(EnumType)]
    private static string[] GetNamesNoCopy(RuntimeType type) => EnumTable.Of(type).Names;

    [Replace(EnumType)]
    private static TEnum[] GetValues<TEnum>() where TEnum : struct, Enum
    {
        ulong[] values = EnumTable.Of(Unsafe.As<RuntimeType>(typeof(TEnum))).Values;
        return Unsafe.As<TEnum[]>(Fill(new TEnum[values.Length], values));
    }

    [Replace("System.RuntimeType")]
    private static Array GetEnumValues(RuntimeType type)
    {
        if (!type.IsActualEnum)
            RuntimeType.ThrowMustBeEnum();
        ulong[] values = EnumTable.Of(type).Values;
        return Fill(Arrays.NewVector(DerivedTypes.VectorOf(NativeType.Of(type)), values.Length), values);
    }

    /// <summary>Stores the low bytes of each value.</summary>
    private static Array Fill(Array array, ulong[] values)
    {
        nuint size = RuntimeHelpers.GetElementSize(array);
        ref byte elements = ref MemoryMarshal.GetArrayDataReference(array);
        for (int i = 0; i < values.Length; i++)
            SpanHelpers.Memmove(ref Unsafe.Add(ref elements, (nuint)i * size), ref Unsafe.As<ulong, byte>(ref values[i]), size);
        return array;
    }

    /// <summary>Skips the constructor, which would bring in a sort for each storage type.</summary>
    [Replace(EnumType)]
    private static Enum.EnumInfo<TStorage> GetEnumInfo<TStorage>(RuntimeType type, bool getNames) where TStorage : struct, INumber<TStorage>
    {
        EnumTable table = EnumTable.Of(type);
        if (table.Info is Enum.EnumInfo<TStorage> cached)
            return cached;

        var info = Unsafe.As<Enum.EnumInfo<TStorage>>(Intrinsics.Allocate<Enum.EnumInfo<TStorage>>());
        info.HasFlagsAttribute = table.IsFlags;
        info.ValuesAreSequentialFromZero = table.IsDense;
        info.Values = Unsafe.As<TStorage[]>(Fill(new TStorage[table.Values.Length], table.Values));
        info.Names = table.Names;
        table.Info = info;
        return info;
    }
}
