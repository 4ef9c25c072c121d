using System;
using System.Runtime.CompilerServices;

namespace Cilc.Marshalling;

/// <summary>
/// A delegate as a function pointer. One that stands for a native function follows CoreCLR's convention, so that the
/// framework compares it properly: it is its own target, and holds the function's address beside its stub's.
/// </summary>
internal static class FunctionPointer<T>
{
    private const nint NativeFunction = -1;

    private static bool IsExact => typeof(T) != typeof(Delegate) && typeof(T) != typeof(MulticastDelegate)
        && typeof(T).IsAssignableTo(typeof(Delegate)) && !typeof(T).IsGenericType;

    public static void ToNative(ref Delegate? value, ref Transfer transfer)
    {
        transfer.Handle = value == null ? 0 : For(value);
        transfer.KeepAlive(value);
    }

    public static void ToManaged(ref T? value, ref Transfer transfer) => value = transfer.Handle == 0 ? default : (T)(object)ToDelegate(transfer.Handle);

    public static nint For(Delegate target)
    {
        if (Unsafe.As<MulticastDelegate>(target)._invocationCount == NativeFunction)
            return target._methodPtrAux;
        return Thunks.For(target, IsExact ? Generated.DelegateEntry<T>() : Callback.Of(target.GetType()).Entry);
    }

    public static Delegate ToDelegate(nint function) => Thunks.DelegateAt(function) ?? Wrap(function);

    public static Delegate Wrap(nint function)
    {
        if (!IsExact)
            throw new ArgumentException(SR.Arg_MustBeDelegate);
        nint invoker = Generated.NativeInvoker<T>();
        var wrapper = Unsafe.As<MulticastDelegate>(Intrinsics.Allocate<T>());
        wrapper._target = wrapper;
        wrapper._methodPtr = invoker;
        wrapper._methodPtrAux = function;
        wrapper._invocationCount = NativeFunction;
        return wrapper;
    }
}

/// <summary>The stubs of a delegate type that is only known at run time.</summary>
internal abstract unsafe class Callback
{
    public abstract nint Entry { get; }

    public abstract Delegate Wrap(nint function);

    public static Callback Of(Type type)
    {
        if (type.IsGenericType)
            throw new ArgumentException(SR.Argument_NeedNonGenericType, "delegate");
        return TypeTable.Find<Callback>(Generated.CallbackTable(), type) ?? throw Unsupported.Marshalling(type);
    }
}

internal sealed class Callback<T> : Callback
{
    public override nint Entry => Generated.DelegateEntry<T>();

    public override Delegate Wrap(nint function) => FunctionPointer<T>.Wrap(function);
}
