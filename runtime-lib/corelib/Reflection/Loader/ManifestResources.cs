using System;
using System.Collections.Generic;
using System.IO;
using System.Reflection;
using System.Runtime.Loader;

namespace Cilc;

/// <summary>Embedded resources, which are read in place from the executable.</summary>
[OpenOnly]
internal static unsafe class ManifestResources
{
    private const string AssemblyType = "System.Reflection.RuntimeAssembly";

    [Replace(AssemblyType)]
    private static string[] GetManifestResourceNames(RuntimeAssembly assembly)
    {
        var names = new List<string>();
        while (cilc_resource_name(Assemblies.RecordOf(assembly), names.Count, out Bytes name))
            names.Add(name.Decode());
        return names.ToArray();
    }

    [Replace(AssemblyType)]
    private static Stream? GetManifestResourceStream(RuntimeAssembly assembly, string name) =>
        Find(assembly, name, out Bytes contents) is { } holder
            ? new RuntimeAssembly.ManifestResourceStream(holder, contents.Start, contents.Length, contents.Length, FileAccess.Read)
            : null;

    [Replace(AssemblyType)]
    private static ManifestResourceInfo? GetManifestResourceInfo(RuntimeAssembly assembly, string name)
    {
        const ResourceLocation Embedded = ResourceLocation.Embedded | ResourceLocation.ContainedInManifestFile;
        RuntimeAssembly? holder = Find(assembly, name, out _);
        if (holder == null)
            return null;
        return holder == assembly ? new(null, null, Embedded) : new(holder, null, Embedded | ResourceLocation.ContainedInAnotherAssembly);
    }

    /// <summary>The assembly that has the resource: this one, or the one that a handler of <c>ResourceResolve</c> offers.</summary>
    private static RuntimeAssembly? Find(RuntimeAssembly assembly, string name, out Bytes contents)
    {
        if (name == null)
            throw new ArgumentNullException(null, "String reference not set to an instance of a String.");
        if (name.Length == 0)
            throw new ArgumentException(SR.Format_StringZeroLength);
        if (Has(assembly, name, out contents))
            return assembly;
        return AssemblyLoadContext.OnResourceResolve(assembly, name) is { } other && Has(other, name, out contents) ? other : null;
    }

    private static bool Has(RuntimeAssembly assembly, string name, out Bytes contents)
    {
        Failure.Check(cilc_resource_find(Assemblies.RecordOf(assembly), in Libc.Encode(name), out contents));
        return contents.Start != null;
    }

    [RuntimeImport("cilc_resource_name")]
    private static extern bool cilc_resource_name(AssemblyRecord* assembly, int index, out Bytes name);

    [RuntimeImport("cilc_resource_find")]
    private static extern Failure* cilc_resource_find(AssemblyRecord* assembly, in byte name, out Bytes contents);
}
