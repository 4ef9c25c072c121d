using System.Runtime.CompilerServices;
using System.StubHelpers;

namespace Cilc.Marshalling;

/// <summary>
/// Converts values of one managed type to and from one native form. The compiler chooses a marshaller for each
/// parameter and field that needs one, and its stubs call the methods by name, leaving out those that a marshaller
/// does not declare. Beside the three here, which marshallers call on each other, there are these, all with the
/// parameters of <see cref="ToNative"/>:
/// <list type="bullet">
/// <item><c>Prepare</c> runs before a call that is to produce the value.</item>
/// <item><c>Reserve</c> and <c>Create</c> replace <see cref="ToNative"/> and <see cref="ToManaged"/> for an object that
/// is passed by value and only <c>[Out]</c>: they make room for its contents, but convert nothing.</item>
/// <item><c>ReadBack</c> and <c>WriteBack</c> copy such contents after the call, to the managed and the native side.</item>
/// <item><c>Discard</c> is told of a managed value that has served its purpose.</item>
/// </list>
/// </summary>
internal interface IMarshaller<T>
{
    static abstract void ToNative(ref T value, ref Transfer transfer);

    static abstract void ToManaged(ref T value, ref Transfer transfer);

    /// <summary>Releases what the native form owns. That form may still be all zeros.</summary>
    static virtual void Free(ref Transfer transfer) { }
}

/// <summary>Where the native form of one value is, and what its marshaller remembers between steps.</summary>
internal unsafe ref struct Transfer
{
    public const int ScratchSize = 256;

    /// <summary>Need not be aligned.</summary>
    public byte* Address;

    /// <summary>The number of elements or characters.</summary>
    public int Count;

    /// <summary>The native size of an element.</summary>
    public int Stride;

    /// <summary>Null, or <see cref="ScratchSize"/> bytes that last until the call has returned.</summary>
    public byte* Scratch;

    /// <summary>An object that is in use until the call has returned.</summary>
    public object? Held;

    /// <summary>The object that <c>Prepare</c> made, or a custom marshaler.</summary>
    public object? Prepared;

    /// <summary>What the fields of structures hold until the call has returned. A null reference outside calls.</summary>
    public ref CleanupWorkListElement? Cleanup;

    /// <summary>The native form, if that is a pointer.</summary>
    public readonly ref byte* Pointer => ref *(byte**)Address;

    public readonly ref nint Handle => ref *(nint*)Address;

    /// <summary>For a part of this value, or for what it points to.</summary>
    public readonly Transfer At(byte* address) => new() { Address = address, Count = Count, Stride = Stride, Cleanup = ref Cleanup };

    /// <summary>Keeps a field's object until the call has returned, if there is a call.</summary>
    public readonly void KeepAlive(object? value)
    {
        if (value != null && !Unsafe.IsNullRef(ref Cleanup))
            CleanupWorkListElement.AddToCleanupList(ref Cleanup, new KeepAliveCleanupWorkListElement(value));
    }

    public static void Finish(ref CleanupWorkListElement? cleanup) => cleanup?.Destroy();
}
