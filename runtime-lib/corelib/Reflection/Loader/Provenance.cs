using System.Collections.Generic;
using System.Reflection;
using System.Runtime.InteropServices;

namespace Cilc;

/// <summary>Where an assembly came from that the program does not carry.</summary>
internal sealed class Provenance(LoadContext context, Arena? arena)
{
    /// <summary>Weak handles of the assemblies, in the order of loading.</summary>
    private static readonly List<nint> s_loaded = [];

    public readonly LoadContext Context = context;

    /// <summary>Null unless it is collectible.</summary>
    public readonly Arena? Arena = arena;

    /// <summary>Empty unless it was loaded from a file.</summary>
    public string Location = "";

    /// <summary>The bytes that the type system borrows. Null for a dynamic assembly.</summary>
    public byte[]? Image;

    /// <summary>Null for an assembly in the executable.</summary>
    public static Provenance? Of(RuntimeAssembly assembly) => assembly.m_syncRoot as Provenance;

    public unsafe RuntimeAssembly Register(AssemblyRecord* record)
    {
        RuntimeAssembly assembly = Assemblies.AssemblyOf(record);
        assembly.m_syncRoot = this;
        nint listing = GCHandle.InternalAlloc(assembly, GCHandleType.Weak);
        lock (s_loaded)
            s_loaded.Add(listing);
        if (Arena != null)
        {
            // The type system has the image until some time after the arena's death.
            Arena.FreeLater(GCHandle.InternalAlloc(Image, GCHandleType.Normal));
            Arena.WhenFreed(() => Unlist(listing));
            Arena.NoteAssembly(Image?.Length ?? 0);
        }
        return assembly;
    }

    public static void AddLoaded(List<Assembly> assemblies)
    {
        lock (s_loaded)
        {
            foreach (nint listing in s_loaded)
            {
                if (GCHandle.InternalGet(listing) is Assembly assembly)
                    assemblies.Add(assembly);
            }
        }
    }

    private static void Unlist(nint listing)
    {
        lock (s_loaded)
            s_loaded.Remove(listing);
        GCHandle.InternalFree(listing);
    }
}
