using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Cilc;

/// <summary>How far a type's static constructor has got. The compiler emits one per type, as a root.</summary>
[StructLayout(LayoutKind.Explicit)]
internal struct StaticState
{
    /// <summary>Zero once the constructor has returned. Compiled code tests this inline.</summary>
    [FieldOffset(0)] public int Pending;
    /// <summary>The id of the thread that is running it, or zero.</summary>
    [FieldOffset(4)] public int Owner;
    [FieldOffset(8)] public Exception? Failure;
}

internal static unsafe partial class Helpers
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void RunStaticConstructor(StaticState* state, delegate*<void> constructor, MethodTable* type)
    {
        if (StaticConstructors.Claim(state))
        {
            bool deferredAborts = Intrinsics.MayBeAborted() && Aborts.Defer(true);
            try
            {
                constructor();
            }
            catch (Exception exception)
            {
                state->Failure = StaticConstructors.Wrap(exception, type);
            }
            StaticConstructors.Finish(state);
            if (Intrinsics.MayBeAborted())
                Aborts.Defer(deferredAborts);
        }
        if (state->Failure is { } failure)
            throw failure;
    }
}

/// <summary>
/// One thread runs a static constructor while the others wait. As ECMA-335 requires, a thread that would wait for
/// itself, directly or through other threads, goes on instead, and sees the type half initialised.
/// </summary>
internal static unsafe class StaticConstructors
{
    /// <summary>Lives in the frame of a thread that waits.</summary>
    private struct Waiter
    {
        public int Thread;
        public StaticState* Awaited;
        public Waiter* Next;
    }

    private static StaticLock gate;
    private static Waiter* waiters;

    /// <summary>Says whether the calling thread is to run the constructor.</summary>
    public static bool Claim(StaticState* state)
    {
        int thread = Threads.CurrentId;
        // Only this thread can have made itself the owner, so the constructor's own uses of its type need no lock.
        if (state->Owner == thread)
            return false;
        using (gate.Enter())
        {
            while (state->Owner != 0)
            {
                if (LeadsTo(thread, state))
                    return false;
                Await(thread, state);
            }
            if (state->Pending == 0 || state->Failure != null)
                return false;
            state->Owner = thread;
            return true;
        }
    }

    public static void Finish(StaticState* state)
    {
        using (gate.Enter())
        {
            state->Owner = 0;
            if (state->Failure == null)
                Volatile.Write(ref state->Pending, 0);
            gate.PulseAll();
        }
    }

    /// <summary>
    /// Whether the constructor's owner is the thread, or is waiting for it through any chain of others.
    /// </summary>
    private static bool LeadsTo(int thread, StaticState* state)
    {
        while (state->Owner != thread)
        {
            Waiter* owner = waiters;
            while (owner != null && owner->Thread != state->Owner)
                owner = owner->Next;
            if (owner == null)
                return false;
            state = owner->Awaited;
        }
        return true;
    }

    private static void Await(int thread, StaticState* state)
    {
        var waiter = new Waiter { Thread = thread, Awaited = state, Next = waiters };
        waiters = &waiter;
        gate.Wait();
        ref Waiter* link = ref waiters;
        while (link != &waiter)
            link = ref link->Next;
        link = waiter.Next;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static Exception Wrap(Exception exception, MethodTable* type)
    {
        TypeRecord* record = new NativeType(type).Record;
        try
        {
            string space = Text.Decode(record->Namespace);
            return new TypeInitializationException((space.Length == 0 ? "" : space + ".") + Text.Decode(record->Name), exception);
        }
        catch (OutOfMemoryException)
        {
            return exception;
        }
    }
}
