using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Cilc.Marshalling;

/// <summary>
/// Gives each delegate an address that native code can call. Thunks come a page at a time, and that page is never
/// written once it is executable: each thunk has a <see cref="Cell"/> one page further on. A thunk leaves the address
/// of its cell in a thread-local variable, which spares every argument register, and jumps to the cell's entry.
/// </summary>
internal static unsafe class Thunks
{
    private const int PageSize = 4096;
    private const int ThunkSize = 32;

    private struct Cell
    {
        public nint Entry;

        /// <summary>A weak handle, or zero while the cell is free.</summary>
        public nint Target;

        public Cell* NextFree;
    }

    /// <summary>Lives as long as its delegate.</summary>
    private sealed class Lease(Cell* cell)
    {
        public nint Code => (nint)cell - PageSize;

        ~Lease()
        {
            using (gate.Enter())
            {
                // The delegate may be waiting for the finalizer of an object that still calls it.
                if (GCHandle.InternalGet(cell->Target) != null)
                {
                    GC.ReRegisterForFinalize(this);
                    return;
                }
                GCHandle.InternalFree(cell->Target);
                cell->Target = 0;
                Release(cell);
            }
        }
    }

    private sealed class Page(byte* code, Page? next)
    {
        public readonly byte* Code = code;
        public readonly Page? Next = next;
    }

    [ThreadStatic]
    private static Cell* called;

    /// <summary>
    /// Thunks need <see cref="called"/> among the executable's own thread-local variables. It is there only if compiled code
    /// mentions it, so an open program calls this in case its first use of a thunk is compiled at run time.
    /// </summary>
    public static void ReserveVariable() => called = null;

    private static ConditionalWeakTable<Delegate, Lease>? leases;
    private static Page? pages;
    private static StaticLock gate;

    // A queue, so that a call through a stale pointer is likely to be reported, not to reach another delegate.
    private static Cell* firstFree;
    private static Cell* lastFree;

    public static nint For(Delegate target, nint entry)
    {
        using (gate.Enter())
        {
            if ((leases ??= []).TryGetValue(target, out Lease? lease))
                return lease.Code;
            if (firstFree == null)
                AddPage();
            Cell* cell = firstFree;
            cell->Target = GCHandle.InternalAlloc(target, GCHandleType.WeakTrackResurrection);
            cell->Entry = entry;
            firstFree = cell->NextFree;
            leases.Add(target, lease = new Lease(cell));
            return lease.Code;
        }
    }

    /// <summary>The delegate that this address calls, if it is a thunk's.</summary>
    public static Delegate? DelegateAt(nint function)
    {
        for (Page? page = pages; page != null; page = page.Next)
        {
            if ((nuint)(function - (nint)page.Code) < PageSize)
                return TargetOf((Cell*)(function + PageSize));
        }
        return null;
    }

    /// <summary>The delegate whose thunk this thread has just come through.</summary>
    public static Delegate Called()
    {
        Delegate? target = TargetOf(called);
        if (target == null)
            Environment.FailFast("A callback was made on a garbage collected delegate.");
        return target;
    }

    private static Delegate? TargetOf(Cell* cell) => cell->Target == 0 ? null : Unsafe.As<Delegate>(GCHandle.InternalGet(cell->Target));

    private static void Release(Cell* cell)
    {
        cell->NextFree = null;
        if (firstFree == null)
            firstFree = cell;
        else
            lastFree->NextFree = cell;
        lastFree = cell;
    }

    private static void AddPage()
    {
        const int Read = 1, Write = 2, Execute = 4, PrivateAndAnonymous = 0x22;
        byte* code = mmap(null, 2 * PageSize, Read | Write, PrivateAndAnonymous, -1, 0);
        if ((nint)code == -1)
            throw new OutOfMemoryException();
        for (int offset = 0; offset < PageSize; offset += ThunkSize)
            WriteThunk(code + offset);
        if (mprotect(code, PageSize, Read | Execute) != 0)
            throw new PlatformNotSupportedException("The system forbids executable memory, which calls from native code to delegates need.");
        pages = new Page(code, pages);
        for (int offset = 0; offset < PageSize; offset += ThunkSize)
            Release((Cell*)(code + PageSize + offset));
    }

    private static void WriteThunk(byte* code)
    {
        const int LoadEnd = 7, StoreEnd = 16;
        ReadOnlySpan<byte> template =
        [
            0x4C, 0x8D, 0x1D, 0, 0, 0, 0,             // lea r11, [rip + cell]
            0x64, 0x4C, 0x89, 0x1C, 0x25, 0, 0, 0, 0, // mov fs:[called], r11
            0x41, 0xFF, 0x23,                         // jmp [r11]
        ];
        template.CopyTo(new Span<byte>(code, ThunkSize));
        *(int*)(code + LoadEnd - sizeof(int)) = PageSize - LoadEnd;
        // An executable's thread-local variables lie at the same distance from every thread's descriptor, where fs points.
        fixed (Cell** variable = &called)
            *(int*)(code + StoreEnd - sizeof(int)) = checked((int)((byte*)variable - pthread_self()));
    }

    [RuntimeImport("mmap")]
    private static extern byte* mmap(void* address, nuint size, int protection, int flags, int file, long offset);

    [RuntimeImport("mprotect")]
    private static extern int mprotect(void* address, nuint size, int protection);

    [RuntimeImport("pthread_self")]
    private static extern byte* pthread_self();
}
