using System;
using System.Reflection;
using System.Runtime.CompilerServices;
using static System.Reflection.CorElementType;

namespace Cilc;

/// <summary>Moves values between variables of any type and the objects that reflection deals in.</summary>
internal static unsafe class Variables
{
    public static object? Read(NativeType type, ref byte variable)
    {
        if (type.IsValueType)
            return RuntimeHelpers.Box(type.Table, ref variable);
        if (!type.IsTypeDesc)
            return Unsafe.As<byte, object?>(ref variable);
        nint address = Unsafe.As<byte, nint>(ref variable);
        return type.Kind == ELEMENT_TYPE_PTR ? Pointer.Box((void*)address, type.Exposed) : address;
    }

    /// <summary>The value is known to suit the type. Null stands for the default.</summary>
    public static void Write(NativeType type, ref byte variable, object? value)
    {
        if (type.IsReferenceType)
            Unsafe.As<byte, object?>(ref variable) = value;
        else if (type.IsTypeDesc)
            Unsafe.As<byte, nint>(ref variable) = AddressIn(value);
        else if (type.Table->IsNullable)
            CastHelpers.Unbox_Nullable(ref variable, type.Table, value!);
        else
            Copy(type, ref variable, ref RuntimeHelpers.GetRawData(value ?? Helpers.AllocateObject(type.Table)));
    }

    private static nint AddressIn(object? value) => value switch
    {
        null => 0,
        Pointer pointer => (nint)pointer._ptr,
        _ => Unsafe.As<byte, nint>(ref RuntimeHelpers.GetRawData(value)),
    };

    private static void Copy(NativeType type, ref byte to, ref byte from)
    {
        if (type.Table->ContainsGCPointers)
            Buffer.BulkMoveWithWriteBarrier(ref to, ref from, type.SlotSize);
        else
            SpanHelpers.Memmove(ref to, ref from, type.SlotSize);
    }
}
