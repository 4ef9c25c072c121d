using System;
using System.Numerics;
using System.Runtime.CompilerServices;
using static System.Reflection.CorElementType;

namespace Cilc;

/// <summary>
/// The <c>Equals</c> and <c>GetHashCode</c> that structs inherit, over <see cref="FieldRecord"/>s where the framework
/// uses reflection. Primitive fields are never boxed, so that their types need not be constructed.
/// </summary>
internal static unsafe class ValueTypes
{
    [Replace("System.ValueType", "Equals")]
    private static bool AreEqual(ValueType self, object? other)
    {
        NativeType type = NativeType.OfInstance(self);
        if (other == null || RuntimeHelpers.GetMethodTable(other) != type.Table)
            return false;

        ref byte left = ref RuntimeHelpers.GetRawData(self);
        ref byte right = ref RuntimeHelpers.GetRawData(other);
        if (IsBitwise(type))
            return SpanHelpers.SequenceEqual(ref left, ref right, type.SlotSize);

        var fields = (FieldRecord*)type.Record->Members;
        for (int i = 0; i < type.Record->MemberCount; i++)
        {
            nuint offset = fields[i].Offset;
            if (!AreFieldsEqual(new(fields[i].FieldType), ref Unsafe.Add(ref left, offset), ref Unsafe.Add(ref right, offset)))
                return false;
        }
        return true;
    }

    private static bool AreFieldsEqual(NativeType type, ref byte left, ref byte right)
    {
        if (!type.IsValueType)
        {
            object? other = Unsafe.As<byte, object?>(ref right);
            return Unsafe.As<byte, object?>(ref left)?.Equals(other) ?? other == null;
        }
        if (type.IsPrimitive)
            return PrimitiveBits(type, ref left) == PrimitiveBits(type, ref right);
        if (!type.Table->IsNullable)
            return Objects.BoxValue(type, ref left).Equals(Objects.BoxValue(type, ref right));
        if (left == 0 || right == 0)
            return left == right;
        uint offset = type.Table->NullableValueAddrOffset;
        return AreFieldsEqual(type.Argument(0), ref Unsafe.Add(ref left, offset), ref Unsafe.Add(ref right, offset));
    }

    /// <summary>As on CoreCLR, a struct that cannot be hashed by its bytes is hashed by its first field that is not null.</summary>
    [Replace("System.ValueType", "GetHashCode")]
    private static int Hash(ValueType self)
    {
        NativeType type = NativeType.OfInstance(self);
        ref byte value = ref RuntimeHelpers.GetRawData(self);
        ulong hash = IsBitwise(type) ? HashBytes(ref value, type.SlotSize) : HashFirstField(type, ref value);
        return (int)(Mix((ulong)type.Record->MetadataToken, hash) >> 32);
    }

    private static ulong HashFirstField(NativeType type, ref byte value)
    {
        var fields = (FieldRecord*)type.Record->Members;
        for (int i = 0; i < type.Record->MemberCount; i++)
        {
            NativeType fieldType = new(fields[i].FieldType);
            ref byte field = ref Unsafe.Add(ref value, fields[i].Offset);
            if (fieldType.IsValueType)
                return HashValue(fieldType, ref field);
            if (Unsafe.As<byte, object?>(ref field) is { } reference)
                return (uint)reference.GetHashCode();
        }
        return 0;
    }

    private static ulong HashValue(NativeType type, ref byte value)
    {
        if (type.IsPrimitive)
            return PrimitiveBits(type, ref value);
        if (!type.Table->IsNullable)
            return (uint)Objects.BoxValue(type, ref value).GetHashCode();
        return value == 0 ? 0 : HashValue(type.Argument(0), ref Unsafe.Add(ref value, type.Table->NullableValueAddrOffset));
    }

    private static ulong HashBytes(ref byte bytes, nuint size)
    {
        ulong hash = 0;
        nuint offset = 0;
        for (; offset + sizeof(uint) <= size; offset += sizeof(uint))
            hash = Mix(hash, Unsafe.ReadUnaligned<uint>(ref Unsafe.Add(ref bytes, offset)));
        for (; offset < size; offset++)
            hash = Mix(hash, Unsafe.Add(ref bytes, offset));
        return hash;
    }

    private static ulong Mix(ulong hash, ulong value) => (BitOperations.RotateLeft(hash, 29) ^ value) * 0x9E37_79B9_7F4A_7C15;

    private static bool IsBitwise(NativeType type)
    {
        if ((type.Record->Flags & RecordFlags.InlineArray) != 0)
            throw new NotSupportedException("Calling built-in Equals() or GetHashCode() on type marked as InlineArray is invalid.");
        return type.Table->AuxiliaryData->CanCompareBitsOrUseFastGetHashCode;
    }

    /// <summary>Bits that are the same for two values exactly if <c>Equals</c> holds: for both zeros, and for all NaNs.</summary>
    private static ulong PrimitiveBits(NativeType type, ref byte value)
    {
        if (type.Record->ElementType is not (ELEMENT_TYPE_R4 or ELEMENT_TYPE_R8))
            return ReadUnsigned(ref value, type.SlotSize);
        double number = type.SlotSize == sizeof(float) ? Unsafe.As<byte, float>(ref value) : Unsafe.As<byte, double>(ref value);
        if (double.IsNaN(number))
            return ulong.MaxValue;
        return number == 0 ? 0 : BitConverter.DoubleToUInt64Bits(number);
    }

    /// <summary>A primitive of the given size, zero-extended.</summary>
    public static ulong ReadUnsigned(ref byte value, uint size) => size switch
    {
        1 => value,
        2 => Unsafe.As<byte, ushort>(ref value),
        4 => Unsafe.As<byte, uint>(ref value),
        _ => Unsafe.As<byte, ulong>(ref value),
    };
}
