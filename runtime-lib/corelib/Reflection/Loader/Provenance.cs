using System.Collections.Generic;
using System.Reflection;

namespace Cilc;

/// <summary>Where an assembly came from that the program does not carry.</summary>
internal sealed class Provenance(LoadContext context)
{
    /// <summary>By record, in the order of loading.</summary>
    private static readonly Dictionary<nint, Provenance> s_all = [];

    public readonly LoadContext Context = context;
    public bool IsCollectible = context.IsCollectible;

    /// <summary>Empty unless it was loaded from a file.</summary>
    public string Location = "";

    /// <summary>The bytes that the type system borrows. Null for a dynamic assembly.</summary>
    public byte[]? Image;

    /// <summary>Null for an assembly in the executable.</summary>
    public static Provenance? Of(RuntimeAssembly assembly)
    {
        lock (s_all)
            return s_all.GetValueOrDefault(assembly.m_assembly);
    }

    public unsafe RuntimeAssembly Register(AssemblyRecord* record)
    {
        lock (s_all)
            s_all.Add((nint)record, this);
        return Assemblies.AssemblyOf(record);
    }

    /// <summary>Lists the assemblies whose contexts have not been unloaded.</summary>
    public static void AddLoaded(List<nint> records)
    {
        lock (s_all)
        {
            foreach ((nint record, Provenance provenance) in s_all)
            {
                if (!provenance.Context.IsUnloaded)
                    records.Add(record);
            }
        }
    }
}
