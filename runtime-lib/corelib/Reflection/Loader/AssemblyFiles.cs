using System;
using System.IO;
using System.Reflection;
using System.Runtime.Loader;

namespace Cilc;

/// <summary>Loads an assembly from a file or from bytes.</summary>
[OpenOnly]
internal static unsafe class AssemblyFiles
{
    private const string ContextType = "System.Runtime.Loader.AssemblyLoadContext";

    [Replace(ContextType)]
    private static RuntimeAssembly InternalLoadFromPath(AssemblyLoadContext context, string path, string? nativePath)
    {
        byte[] image;
        try
        {
            image = File.ReadAllBytes(path);
        }
        catch (Exception problem) when (problem is FileNotFoundException or DirectoryNotFoundException && LoadedFrom(path) is { } loaded)
        {
            (image, path) = (Provenance.Of(loaded)?.Image ?? File.ReadAllBytes(loaded.Location), loaded.Location);
        }
        catch (Exception problem) when (problem is IOException or UnauthorizedAccessException)
        {
            throw problem is FileNotFoundException or DirectoryNotFoundException
                ? new FileNotFoundException(path, Binding.FileNotFound)
                : new FileLoadException($"Could not load file or assembly '{path}'. {problem.Message}", path, problem);
        }
        return Load(LoadContext.Of(context), image, path);
    }

    /// <summary><c>dotnet</c> looks among its open files first, ignoring case. So one may even have been deleted since.</summary>
    private static RuntimeAssembly? LoadedFrom(string path) => (RuntimeAssembly?)Array.Find(
        AssemblyLoadContext.GetLoadedAssemblies(), it => !it.IsDynamic && path.Equals(it.Location, StringComparison.OrdinalIgnoreCase));

    [Replace(ContextType)]
    private static Assembly InternalLoad(AssemblyLoadContext context, ReadOnlySpan<byte> image, ReadOnlySpan<byte> symbols) =>
        Load(LoadContext.Of(context), image.ToArray(), "");

    /// <summary>To a program that has no <c>deps.json</c>, <c>dotnet</c>'s host offers every assembly in its folder.</summary>
    public static RuntimeAssembly? LoadNeighbour(AssemblyName wanted)
    {
        string path = HostProperties.Find("APP_CONTEXT_BASE_DIRECTORY") + wanted.Name + ".dll";
        if (HostProperties.Compiled("Cilc.LacksManifest") == null || !File.Exists(path))
            return null;
        byte[] bytes = File.ReadAllBytes(path);
        Manifests.Identity identity = default;
        fixed (byte* start = bytes)
        {
            void* image = bytes.Length == 0 ? null : cilc_image_open(start, bytes.Length, &identity);
            if (image == null)
                return null;
            cilc_image_free(image);
            if (!identity.Name.Decode().Equals(wanted.Name, StringComparison.OrdinalIgnoreCase) || wanted.Version > identity.Version)
                return null;
        }
        return Load(LoadContext.Default, bytes, path);
    }

    private static RuntimeAssembly Load(LoadContext context, byte[] bytes, string path)
    {
        Manifests.Identity identity = default;
        void* image;
        fixed (byte* start = bytes)
            image = bytes.Length == 0 ? null : cilc_image_open(start, bytes.Length, &identity);
        if (image == null)
            throw new BadImageFormatException(path == "" ? "Bad IL format." : $"Bad IL format. The format of the file '{path}' is invalid.");
        RuntimeAssembly assembly;
        try
        {
            if (cilc_image_is_reference(image))
                throw Binding.NotForExecution(Manifests.NameOf(identity).FullName);
            string name = identity.Name.Decode(), culture = identity.Culture.Decode();
            lock (context.Bound)
            {
                if (Namesake(context, name, culture) is { } loaded)
                    return CanStandFor(loaded, identity) ? loaded : throw Conflict(Manifests.NameOf(identity).FullName);
                Failure.Check(cilc_assembly_add(image, context.Arena?.Id ?? 0, out AssemblyRecord* record));
                assembly = new Provenance(context, context.Arena) { Location = path, Image = bytes }.Register(record);
                context.Bound[LoadContext.KeyOf(name, culture)] = assembly;
            }
        }
        finally
        {
            cilc_image_free(image);
            GC.KeepAlive(bytes);
        }
        AssemblyLoadContext.OnAssemblyLoad(assembly);
        return assembly;
    }

    /// <summary>An assembly of the context's own, and not one that it has borrowed.</summary>
    private static RuntimeAssembly? Namesake(LoadContext context, string name, string culture) =>
        context.Find(name, culture) is { } bound && LoadContext.Of(bound) == context ? bound
        : context == LoadContext.Default || name == "System.Private.CoreLib" ? Binding.Embedded(name, culture)
        : null;

    /// <summary>As on <c>dotnet</c>, the application's own assembly is preferred to any file that is no newer.</summary>
    private static bool CanStandFor(RuntimeAssembly loaded, in Manifests.Identity wanted) => Provenance.Of(loaded) == null
        ? wanted.Version <= loaded.GetVersion()
        : Manifests.IdentityOf(loaded).ModuleId.ToArray().AsSpan().SequenceEqual(wanted.ModuleId.ToArray());

    private static FileLoadException Conflict(string name) =>
        new($"Could not load file or assembly '{name}'. Assembly with same name is already loaded", name);

    [RuntimeImport("cilc_image_open")]
    private static extern void* cilc_image_open(byte* start, nint length, Manifests.Identity* identity);

    [RuntimeImport("cilc_image_is_reference")]
    private static extern bool cilc_image_is_reference(void* image);

    [RuntimeImport("cilc_image_free")]
    private static extern void cilc_image_free(void* image);

    [RuntimeImport("cilc_assembly_add")]
    private static extern Failure* cilc_assembly_add(void* image, nint arena, out AssemblyRecord* record);
}
