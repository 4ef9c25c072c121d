using System;
using System.Collections.Generic;
using System.IO;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Loader;
using System.Threading;

namespace Cilc;

/// <summary>Finds the assembly for a name, by asking the contexts and the handlers of their events in CoreCLR's order.</summary>
[OpenOnly]
internal static unsafe class Binding
{
    private const string ContextType = "System.Runtime.Loader.AssemblyLoadContext";
    public const int FileNotFound = unchecked((int)0x80070002);

    public static RuntimeAssembly? Embedded(string name, string culture)
    {
        Failure.Check(cilc_assembly_named(in Libc.Encode(name), in Libc.Encode(culture), out AssemblyRecord* record));
        return record == null ? null : Assemblies.AssemblyOf(record);
    }

    [Replace("System.Reflection.RuntimeAssembly")]
    private static RuntimeAssembly? InternalLoad(AssemblyName name, ref StackCrawlMark mark, AssemblyLoadContext? context,
        RuntimeAssembly? requester, bool throwOnFileNotFound)
    {
        if (string.IsNullOrEmpty(name.Name))
            throw new ArgumentException(SR.Format_StringZeroLength);
        bool canFindCaller = requester == null && !Unsafe.IsNullRef(ref mark);
        if (canFindCaller && context == null && LoadContext.HasOthers)
            requester = Callers.GetExecutingAssembly(ref mark);
        if (Bind(context == null ? LoadContext.Of(requester) : LoadContext.Of(context), name) is { } found)
            return found;
        if (canFindCaller)
            requester ??= Callers.GetExecutingAssembly(ref mark);
        string display = Completed(name).FullName;
        return AssemblyLoadContext.OnAssemblyResolve(requester!, display)
            ?? (throwOnFileNotFound ? throw new FileNotFoundException(display, FileNotFound) : null);
    }

    /// <summary>What the type system calls for a row of the AssemblyRef table that it cannot follow. Null means none.</summary>
    [RuntimeExport("cilc_bind_reference")]
    private static AssemblyRecord* BindReference(AssemblyRecord* requester, int index)
    {
        (RuntimeAssembly assembly, AssemblyName name) = (Assemblies.AssemblyOf(requester), Manifests.Reference(requester, index));
        try
        {
            if (InternalLoad(name, ref Unsafe.NullRef<StackCrawlMark>(), null, assembly, false) is not { } found)
                return null;
            return Assemblies.IsCollectible(found) && !Assemblies.IsCollectible(assembly)
                ? throw new FileLoadException($"Could not load file or assembly '{name.FullName}'. Operation is not supported. (0x80131515)",
                    name.FullName, new NotSupportedException("A non-collectible assembly may not reference a collectible assembly."))
                : Assemblies.RecordOf(found);
        }
        catch (FileNotFoundException)
        {
            return null;
        }
    }

    private static RuntimeAssembly? Bind(LoadContext context, AssemblyName name)
    {
        if (Suitable(context.Find(name.Name!, name.CultureName ?? ""), name) is { } known)
            return known;
        AssemblyLoadContext? custom = name.Name == "System.Private.CoreLib" ? null : context.Custom;
        // A satellite belongs in the context of the assembly that it is for, and lies beside that one's file.
        RuntimeAssembly? parent = name.Name!.EndsWith(".resources") ? context.Find(name.Name[..^".resources".Length], "") : null;
        RuntimeAssembly? found = custom?.ResolveUsingLoad(Completed(name))
            ?? (custom != null && LoadContext.Of(parent) == context ? null : InDefaultContext(name))
            ?? (parent is { Location: not "" } ? (custom ?? AssemblyLoadContext.Default).ResolveSatelliteAssembly(Completed(name)) : null)
            ?? AssemblyLoadContext.Default.ResolveUsingEvent(Completed(name))
            ?? custom?.ResolveUsingEvent(Completed(name));
        lock (context.Bound)
        {
            if (found != null)
                context.Bound.TryAdd(LoadContext.KeyOf(name.Name!, name.CultureName ?? ""), found);
        }
        return found;
    }

    /// <summary>A later version will do, and the public key is not compared.</summary>
    private static RuntimeAssembly? Suitable(RuntimeAssembly? assembly, AssemblyName name) =>
        assembly is null || name.Version > assembly.GetVersion() ? null : assembly;

    private static RuntimeAssembly? InDefaultContext(AssemblyName name)
    {
        string culture = name.CultureName ?? "";
        if ((LoadContext.Default.Find(name.Name!, culture) ?? Embedded(name.Name!, culture)) is { } found)
            return Suitable(found, name);
        ushort* version = culture == "" ? cilc_reference_assembly_version(in Libc.Encode(name.Name!)) : null;
        if (version == null)
            return culture == "" ? AssemblyFiles.LoadNeighbour(name) : null;
        return name.Version > new Version(version[0], version[1], version[2], version[3])
            ? null
            : throw NotForExecution(Completed(name).FullName);
    }

    /// <summary>The exception for loading a reference assembly.</summary>
    public static BadImageFormatException NotForExecution(string name)
    {
        const int Code = unchecked((int)0x80131058);
        var cause = new BadImageFormatException("Cannot load a reference assembly for execution.") { HResult = Code };
        string message = $"Could not load file or assembly '{name}'. Reference assemblies cannot be loaded for execution. (0x80131058)";
        return new BadImageFormatException(message, name, cause) { HResult = Code };
    }

    /// <summary>A copy as handlers and messages show it, which always has a culture and a token.</summary>
    public static AssemblyName Completed(AssemblyName name)
    {
        var copy = new AssemblyName { Name = name.Name, Version = name.Version, CultureInfo = name.CultureInfo };
        copy.CultureName ??= "";
        copy.SetPublicKeyToken(name.GetPublicKeyToken() ?? []);
        return copy;
    }

    /// <summary>What the importer's context offers before any probing, or else what lies beside the importer's own file.</summary>
    public static nint OwnNativeLibrary(AssemblyRecord* importer, string name)
    {
        if (Provenance.Of(Assemblies.AssemblyOf(importer)) is not { } provenance)
            return 0;
        nint handle = provenance.Context.Custom != null ? AssemblyLoadContext.ResolveUnmanagedDll(name, provenance.Context.Handle) : 0;
        string errors = "", directory = provenance.Location[..(provenance.Location.LastIndexOf('/') + 1)];
        return handle != 0 || directory == "" ? handle : NativeLibraries.Probe(name, directory, DllImportSearchPath.AssemblyDirectory, ref errors);
    }

    /// <summary>Asks the handlers of <c>ResolvingUnmanagedDll</c> for a library that probing did not find.</summary>
    public static nint ResolveNativeLibrary(AssemblyRecord* importer, string name)
    {
        RuntimeAssembly assembly = Assemblies.AssemblyOf(importer);
        return (LoadContext.Of(assembly).Custom ?? AssemblyLoadContext.Default).GetResolvedUnmanagedDll(assembly, name);
    }

    [Replace(ContextType)]
    private static Assembly[] GetLoadedAssemblies()
    {
        cilc_assemblies(out Words embedded);
        var assemblies = new List<Assembly>();
        foreach (nint record in embedded.Take())
            assemblies.Add(Assemblies.AssemblyOf((AssemblyRecord*)record));
        Provenance.AddLoaded(assemblies);
        return assemblies.ToArray();
    }

    [RuntimeImport("cilc_assembly_named")]
    private static extern Failure* cilc_assembly_named(in byte name, in byte culture, out AssemblyRecord* record);

    [RuntimeImport("cilc_reference_assembly_version")]
    private static extern ushort* cilc_reference_assembly_version(in byte name);

    [RuntimeImport("cilc_assemblies")]
    private static extern void cilc_assemblies(out Words records);
}
