using System;
using System.Runtime.CompilerServices;

namespace Cilc;

/// <summary>What combining and comparing delegates needs. The rest of that is the framework's own code.</summary>
internal static unsafe class Delegates
{
    [Replace("System.MulticastDelegate")]
    private static MulticastDelegate NewMulticastDelegate(MulticastDelegate self, object[] targets, int count, bool isMulticast)
    {
        var combined = Unsafe.As<MulticastDelegate>(Helpers.AllocateObject(RuntimeHelpers.GetMethodTable(self)));
        combined._target = combined;
        combined._methodPtr = Intrinsics.MulticastInvoker(self);
        // The framework only requires that this is not zero, nor the address of a static method.
        combined._methodPtrAux = combined._methodPtr;
        combined._invocationList = targets;
        combined._invocationCount = count;
        return combined;
    }

    /// <summary>Asked once the code addresses have differed. A compiled method has only one.</summary>
    [Replace("System.Delegate")]
    private static bool InternalEqualMethodHandles(Delegate left, Delegate right) => false;

    /// <summary>Everything is compiled already.</summary>
    [QCall]
    private static void ReflectionInvocation_PrepareDelegate(ObjectHandleOnStack target) { }
}
