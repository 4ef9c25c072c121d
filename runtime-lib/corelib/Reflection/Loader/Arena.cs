using System;
using System.Collections.Generic;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Cilc;

/// <summary>
/// Stands for the code, data and metadata of a collectible load context or dynamic assembly. The collector keeps it
/// alive for whatever points into those: an object of its types, a delegate, a <see cref="Type"/> or a stack frame.
/// </summary>
internal sealed unsafe class Arena
{
    /// <summary>Only full collections free an arena, so this many bytes count towards the next for each assembly.</summary>
    private const int AssemblyFootprint = 512 << 10;

    /// <summary>It is also the lock for what they hold.</summary>
    private static readonly List<Remains> s_all = [];

    private readonly Remains _remains = new();
    private readonly List<object> _kept = [];

    /// <summary>What the framework's reflection holds to keep a member alive.</summary>
    public readonly LoaderAllocator Allocator = Unsafe.As<LoaderAllocator>(Intrinsics.Allocate<LoaderAllocator>());

    /// <summary>What outlasts an arena. Nothing in it may lead back there.</summary>
    private sealed class Remains
    {
        public nint Id;
        public nint Handle;
        public readonly List<Action> Duties = [];
    }

    /// <summary>It is finalized after every full collection, for as long as there are arenas.</summary>
    private sealed class Sweeper
    {
        public static bool Exists;

        ~Sweeper()
        {
            List<Remains> dead;
            lock (s_all)
            {
                dead = s_all.FindAll(remains => GCHandle.InternalGet(remains.Handle) == null);
                s_all.RemoveAll(new HashSet<Remains>(dead).Contains);
                if (Exists = s_all.Count != 0)
                    GC.ReRegisterForFinalize(this);
            }
            if (dead.Count != 0)
                Free(dead);
        }
    }

    public Arena()
    {
        Allocator.m_slots = [this];
        _remains.Id = cilc_arena_new(this, out void* slots);
        _remains.Handle = Handles.NewKeeper(this, slots);
        lock (s_all)
        {
            s_all.Add(_remains);
            if (!Sweeper.Exists)
                GC.KeepAlive(new Sweeper());
            Sweeper.Exists = true;
        }
    }

    public nint Id => _remains.Id;

    /// <summary>The arena of a handle, or of a frame in a trace. Null for what is never freed.</summary>
    public static Arena? At(nint address) => Intrinsics.IsOpen() ? cilc_keeper_at(address) as Arena : null;

    /// <summary>Zeroed memory that lasts as long as a type, method or field does.</summary>
    public static void* AllocateBeside(nint handle, nuint size) =>
        Intrinsics.IsOpen() && At(handle) != null ? cilc_arena_allocate(handle, size) : Immortal.Allocate(size);

    public static void NoteAssembly(int fileSize) => Collector.NoteUnseenBytes(AssemblyFootprint + 2L * fileSize);

    public void Keep(object value)
    {
        lock (s_all)
            _kept.Add(value);
    }

    /// <summary>The action must not refer to anything in the arena.</summary>
    public void WhenFreed(Action duty)
    {
        lock (s_all)
            _remains.Duties.Add(duty);
    }

    public void FreeLater(nint handle) => WhenFreed(() => GCHandle.InternalFree(handle));

    private static void Free(List<Remains> dead)
    {
        Casts.EmptyCache();
        fixed (nint* ids = dead.ConvertAll(remains => remains.Id).ToArray())
            cilc_arenas_free(ids, dead.Count);
        foreach (Remains remains in dead)
        {
            GCHandle.InternalFree(remains.Handle);
            remains.Duties.ForEach(duty => duty());
        }
    }

    [RuntimeImport("cilc_keeper_at")]
    private static extern object? cilc_keeper_at(nint address);

    [RuntimeImport("cilc_arena_new")]
    private static extern nint cilc_arena_new(Arena keeper, out void* slots);

    [RuntimeImport("cilc_arena_allocate")]
    private static extern void* cilc_arena_allocate(nint handle, nuint size);

    [RuntimeImport("cilc_arenas_free")]
    private static extern void cilc_arenas_free(nint* ids, nint count);
}
