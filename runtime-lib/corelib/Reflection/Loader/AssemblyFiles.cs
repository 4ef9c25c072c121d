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

    /// <summary>The bytes of a file, with their headers parsed.</summary>
    private readonly ref struct Image
    {
        public readonly byte[] Bytes;
        /// <summary>Null unless the bytes are an assembly.</summary>
        public readonly void* Handle;
        public readonly Manifests.Identity Identity;

        public Image(byte[] bytes)
        {
            Manifests.Identity identity = default;
            fixed (byte* start = Bytes = bytes)
                Handle = bytes.Length == 0 ? null : cilc_image_open(start, bytes.Length, &identity);
            Identity = identity;
        }

        public void Dispose()
        {
            if (Handle != null)
                cilc_image_free(Handle);
            GC.KeepAlive(Bytes);
        }
    }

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
        if (HostProperties.Compiled("Cilc.LacksManifest") == null || FindNeighbour(wanted.Name + ".dll") is not { } path || !File.Exists(path))
            return null;
        using var image = new Image(File.ReadAllBytes(path));
        if (image.Handle == null || !image.Identity.Name.Decode().Equals(wanted.Name, StringComparison.OrdinalIgnoreCase)
            || wanted.Version > image.Identity.Version)
        {
            return null;
        }
        return Add(LoadContext.Default, image, path, Binding.Completed(wanted));
    }

    /// <summary>The case of an assembly's name does not matter. <see cref="Directory"/> would add too much to every open program.</summary>
    private static string? FindNeighbour(string name)
    {
        string folder = HostProperties.Find("APP_CONTEXT_BASE_DIRECTORY")!;
        void* listing = File.Exists(folder + name) ? null : Libc.opendir(in Libc.Encode(folder));
        if (listing == null)
            return folder + name;
        string? found = null;
        while (found == null && Libc.readdir(listing) is var entry && entry != null)
        {
            string candidate = Text.Decode(entry + Libc.EntryNameOffset);
            found = candidate.Equals(name, StringComparison.OrdinalIgnoreCase) ? folder + candidate : null;
        }
        Libc.closedir(listing);
        return found;
    }

    private static RuntimeAssembly Load(LoadContext context, byte[] bytes, string path)
    {
        using var image = new Image(bytes);
        return image.Handle != null
            ? Add(context, image, path, wanted: null)
            : throw new BadImageFormatException(path == "" ? "Bad IL format." : $"Bad IL format. The format of the file '{path}' is invalid.");
    }

    /// <param name="wanted">The name that was asked for, if any, which a message shows in the place of the image's own.</param>
    private static RuntimeAssembly Add(LoadContext context, in Image image, string path, AssemblyName? wanted)
    {
        Manifests.Identity identity = image.Identity;
        if (cilc_image_is_reference(image.Handle))
            throw Binding.NotForExecution((wanted ?? Manifests.NameOf(identity)).FullName);
        string name = identity.Name.Decode(), culture = identity.Culture.Decode();
        RuntimeAssembly assembly;
        lock (context.Bound)
        {
            if (Namesake(context, name, culture) is { } loaded)
                return CanStandFor(loaded, identity) ? loaded : throw Conflict(Manifests.NameOf(identity).FullName);
            Failure.Check(cilc_assembly_add(image.Handle, context.Arena?.Id ?? 0, out AssemblyRecord* record));
            assembly = new Provenance(context, context.Arena) { Location = path, Image = image.Bytes }.Register(record);
            context.Bound[LoadContext.KeyOf(name, culture)] = assembly;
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
