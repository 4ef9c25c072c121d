using System;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Cilc;

/// <summary>
/// What is known of a method. A method handle is the address of a word that points to this once it has been asked for,
/// so later questions take no lock. Threads may race to fill in a field, since they arrive at equal values.
/// </summary>
internal unsafe struct MethodRecord
{
    // The `MethodFacts` of the Rust side.
    public readonly MethodTable* Owner;
    public readonly byte* Name;
    public readonly int Token;
    public readonly int Slot;
    private readonly ushort _attributes;
    private readonly ushort _implAttributes;
    public readonly ushort Arity;
    public readonly bool IsGenericDefinition;
    public readonly bool IsOpen;

    public nint Handle;

    /// <summary>The next method of the owner, once its methods have been listed.</summary>
    public nint Next;

    /// <summary>For a dynamic method, a handle to its resolver, which tracks resurrection.</summary>
    public nint Resolver;

    /// <summary>Each <see cref="Entry"/> plus one, or zero if it has not been asked for.</summary>
    private fixed long _entries[(int)Entry.Shift + 1];

    public readonly MethodAttributes Attributes => (MethodAttributes)_attributes;

    public readonly MethodImplAttributes ImplAttributes => (MethodImplAttributes)_implAttributes;

    public readonly bool IsStatic => (Attributes & MethodAttributes.Static) != 0;

    public readonly RuntimeType DeclaringType => new NativeType(Owner).Exposed;

    public readonly IRuntimeMethodInfo Info => new RuntimeMethodInfoStub(new(Handle), Arena.At(Handle)!);

    public static MethodRecord* Of(IRuntimeMethodInfo method) => Of(RuntimeMethodHandle.EnsureNonNullMethodInfo(method).Value);

    public static MethodRecord* Of(RuntimeMethodHandleInternal method) => Of(method.m_handle);

    public static MethodRecord* Of(nint handle) =>
        handle != 0 && *(MethodRecord**)handle != null ? *(MethodRecord**)handle : Attach(handle);

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static MethodRecord* Attach(nint handle)
    {
        var described = new MethodRecord { Handle = handle };
        Failure.Check(Describe(handle, &described));
        var record = (MethodRecord*)Arena.AllocateBeside(handle, (nuint)sizeof(MethodRecord));
        *record = described;
        Interlocked.CompareExchange(ref *(nint*)handle, (nint)record, 0);
        return *(MethodRecord**)handle;
    }

    /// <summary>For a dynamic method, whose handle will serve another.</summary>
    public void Forget()
    {
        Resolver = 0;
        for (int entry = 0; entry <= (int)Entry.Shift; entry++)
            _entries[entry] = 0;
    }

    public nint Address(Entry entry)
    {
        if (_entries[(int)entry] == 0)
        {
            Failure.Check(FindEntry(Handle, entry, out nint address));
            _entries[(int)entry] = address + 1;
        }
        return (nint)_entries[(int)entry] - 1;
    }

    /// <summary>The code that a virtual call runs on an object. It takes a struct in its box.</summary>
    public nint CodeFor(object target)
    {
        nint selector = Address(Entry.Selector);
        return selector == 0 ? Address(Entry.OnObject) : FindOverride(RuntimeHelpers.GetMethodTable(target), selector);
    }

    /// <summary>The method that some code runs, or null if that is not known.</summary>
    public static MethodRecord* At(nint code)
    {
        Failure.Check(FindByCode(code, out nint handle));
        return handle == 0 ? null : Of(handle);
    }

    [RuntimeImport("cilc_method_describe")]
    private static extern Failure* Describe(nint handle, MethodRecord* facts);

    [RuntimeImport("cilc_method_entry")]
    private static extern Failure* FindEntry(nint handle, Entry entry, out nint address);

    [RuntimeImport("cilc_method_override")]
    private static extern nint FindOverride(MethodTable* type, nint selector);

    [RuntimeImport("cilc_method_at")]
    private static extern Failure* FindByCode(nint code, out nint handle);
}
