using System;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Cilc;

internal static unsafe partial class Helpers
{
    /// <summary>
    /// Binds a P/Invoke at its first call. Linux has no suffixed entry points, so their spelling is always exact.
    /// The search path is negative if no attribute gives one.
    /// </summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void* ResolvePInvoke(void** cell, string library, string entryPoint, int searchPath, void* assemblyRecord)
    {
        // The caller may have cleared errno for the call that is to follow.
        int errno = Libc.Errno;
        nint handle = NativeLibraries.ForImport(library, (AssemblyRecord*)assemblyRecord, searchPath < 0 ? null : (DllImportSearchPath)searchPath);
        Globalization.BeforeBinding(library);
        nint address = NativeLibraries.Symbol(handle, entryPoint);
        if (address == 0)
            throw NativeLibraries.NoEntryPoint(entryPoint, " '" + library + "'");
        Libc.Errno = errno;
        return *cell = (void*)address;
    }
}

/// <summary>
/// Finds and loads native libraries: those embedded in the executable first, then by the probing rules of
/// <c>dotnet</c>.
/// </summary>
internal static unsafe class NativeLibraries
{
    private const string NativeLibraryClass = "System.Runtime.InteropServices.NativeLibrary";

    private sealed class Loaded(string name, nint handle, Loaded? next)
    {
        public readonly string Name = name;
        public readonly nint Handle = handle;
        public readonly Loaded? Next = next;
    }

    private sealed class Resolver(RuntimeAssembly assembly, DllImportResolver resolve, Resolver? next)
    {
        public readonly RuntimeAssembly Assembly = assembly;
        public readonly DllImportResolver Resolve = resolve;
        public readonly Resolver? Next = next;
    }

    /// <summary>The libraries that P/Invokes use, which are never unloaded.</summary>
    private static Loaded? loaded;
    private static Resolver? resolvers;
    private static StaticLock gate;

    public static nint ForImport(string name, AssemblyRecord* importer, DllImportSearchPath? searchPath)
    {
        if (ResolverOf(importer) is { } resolver && resolver.Resolve(name, resolver.Assembly, searchPath) is not 0 and nint resolved)
            return resolved;
        if (Intrinsics.IsOpen() && Binding.OwnNativeLibrary(importer, name) is not 0 and nint own)
            return own;
        string errors = "";
        nint handle = Find(name) is not 0 and nint known ? known : OpenEmbedded(name);
        if (handle == 0 && (handle = Probe(name, Lifetime.BaseDirectory(), searchPath, ref errors)) != 0)
        {
            using (gate.Enter())
                loaded = new Loaded(name, handle, loaded);
        }
        if (handle == 0 && Intrinsics.IsOpen())
            handle = Binding.ResolveNativeLibrary(importer, name);
        return handle != 0 ? handle : throw NotFound(name, errors);
    }

    public static nint Symbol(nint library, string name) => cilc_find_symbol(library, in Libc.Encode(name));

    private static nint Find(string name)
    {
        Loaded? library = loaded;
        while (library != null && library.Name != name)
            library = library.Next;
        return library?.Handle ?? 0;
    }

    /// <summary>Under the lock, since a second copy of a library would have state of its own.</summary>
    private static nint OpenEmbedded(string name)
    {
        Table table = ProgramRecord.Current->Libraries;
        for (var library = (EmbeddedLibrary*)table.Entries; library < (EmbeddedLibrary*)table.Entries + table.Count; library++)
        {
            if (Text.Decode(library->Name) != name)
                continue;
            using (gate.Enter())
            {
                nint handle = Find(name);
                if (handle == 0 && (handle = cilc_open_embedded(library)) != 0)
                    loaded = new Loaded(name, handle, loaded);
                return handle;
            }
        }
        return 0;
    }

    /// <summary>
    /// Tries the name with and without <c>lib</c> and <c>.so</c>, each in the directory and then by the system's
    /// search. A search path can rule out either place, except for the libraries that the host would have offered.
    /// </summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static nint Probe(string name, string directory, DllImportSearchPath? searchPath, ref string errors)
    {
        bool hasDirectory = false, hasSuffix = false;
        for (int i = 0; i < name.Length; i++)
        {
            hasDirectory |= name[i] == '/';
            hasSuffix |= name.AsSpan(i) is ['.', 's', 'o'] or ['.', 's', 'o', '.', ..];
        }
        if (name.StartsWith('/'))
            return Open(name, ref errors);
        bool besideExecutable = searchPath is not { } path || (path & DllImportSearchPath.AssemblyDirectory) != 0;
        bool bySystem = searchPath != DllImportSearchPath.AssemblyDirectory;
        for (int variant = 0; variant < 4; variant += hasDirectory ? 2 : 1)
        {
            string file = (variant % 2 == 0 ? "" : "lib") + name + (hasSuffix == variant < 2 ? "" : ".so");
            nint handle = besideExecutable || IsOfferedByHost(file) ? OpenBeside(directory, file, ref errors) : 0;
            if (handle != 0 || (bySystem && (handle = Open(file, ref errors)) != 0))
                return handle;
        }
        return 0;
    }

    /// <summary>
    /// Whether <c>dotnet</c> would find the file in one of the host's directories, which it searches before all else.
    /// The compiler lists those files, each between slashes, unless the application's own directory is one of them.
    /// </summary>
    private static bool IsOfferedByHost(string file)
    {
        if (HostProperties.Compiled("Cilc.PackagedNativeLibraries") is not { } files)
            return true;
        // A plain loop keeps the vectorised searches out of small programs.
        string wanted = "/" + file + "/";
        for (int start = 0; start + wanted.Length <= files.Length; start++)
        {
            if (files.Substring(start, wanted.Length) == wanted)
                return true;
        }
        return false;
    }

    /// <summary>A library's files are beside it, wherever its host is. The loader knows that place as <c>$ORIGIN</c>.</summary>
    private static nint OpenBeside(string directory, string file, ref string errors)
    {
        nint handle = directory.Length != 0 ? Open(directory + file, ref errors) : 0;
        return handle == 0 && Lifetime.IsLibrary ? Open("$ORIGIN/" + file, ref errors) : handle;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static nint Open(string path, ref string errors)
    {
        // There is no file of this name, and libc.so is a linker script.
        nint handle = Libc.dlopen(in Libc.Encode(path == "libc" ? "libc.so.6" : path), Libc.RTLD_LAZY);
        if (handle == 0)
            errors += Text.Decode(Libc.dlerror()) + "\n";
        return handle;
    }

    private static Exception NotFound(string name, string errors) => new DllNotFoundException(
        "Unable to load shared library '" + name + "' or one of its dependencies. In order to help diagnose loading problems, "
        + "consider using a tool like strace. If you're using glibc, consider setting the LD_DEBUG environment variable: \n" + errors);

    public static Exception NoEntryPoint(string name, string library) =>
        new EntryPointNotFoundException("Unable to find an entry point named '" + name + "' in shared library" + library + ".");

    private static Resolver? ResolverOf(AssemblyRecord* assembly)
    {
        Resolver? resolver = resolvers;
        while (resolver != null && resolver.Assembly.m_assembly != (nint)assembly)
            resolver = resolver.Next;
        return resolver;
    }

    [Replace(NativeLibraryClass)]
    private static void SetDllImportResolver(Assembly assembly, DllImportResolver resolver)
    {
        ArgumentNullException.ThrowIfNull(assembly);
        ArgumentNullException.ThrowIfNull(resolver);
        RuntimeAssembly importer = assembly as RuntimeAssembly ?? throw new ArgumentException(SR.Argument_MustBeRuntimeAssembly);
        using (gate.Enter())
        {
            if (ResolverOf((AssemblyRecord*)importer.m_assembly) != null)
                throw new InvalidOperationException(SR.InvalidOperation_CannotRegisterSecondResolver);
            resolvers = new Resolver(importer, resolver, resolvers);
        }
    }

    [Replace(NativeLibraryClass)]
    private static nint LoadFromPath(string path, bool throwOnError)
    {
        string errors = "";
        nint handle = Open(path, ref errors);
        return handle != 0 || !throwOnError ? handle : throw NotFound(path, errors);
    }

    [Replace(NativeLibraryClass)]
    private static nint LoadLibraryByName(string name, Assembly assembly, DllImportSearchPath? searchPath, bool throwOnError)
    {
        string errors = "";
        var importer = (AssemblyRecord*)((RuntimeAssembly)assembly).m_assembly;
        searchPath ??= importer->SearchPath < 0 ? null : (DllImportSearchPath)importer->SearchPath;
        if (Intrinsics.IsOpen() && Binding.OwnNativeLibrary(importer, name) is not 0 and nint own)
            return own;
        nint handle = OpenEmbedded(name) is not 0 and nint embedded ? embedded : Probe(name, Lifetime.BaseDirectory(), searchPath, ref errors);
        if (handle == 0 && Intrinsics.IsOpen())
            handle = Binding.ResolveNativeLibrary(importer, name);
        return handle != 0 || !throwOnError ? handle : throw NotFound(name, errors);
    }

    [Replace(NativeLibraryClass)]
    private static nint GetSymbol(nint library, string name, bool throwOnError)
    {
        nint address = Symbol(library, name);
        return address != 0 || !throwOnError ? address : throw NoEntryPoint(name, "");
    }

    /// <summary>Throws what the first call of a P/Invoke would, if its library or its entry point is missing.</summary>
    [OpenOnly, QCall]
    private static void MarshalNative_Prelink(RuntimeMethodHandleInternal handle)
    {
        MethodBase method = RuntimeType.GetMethodBase(null, handle)!;
        var assembly = (RuntimeAssembly)method.Module.Assembly;
        if (assembly == typeof(object).Assembly || method.GetCustomAttribute<DllImportAttribute>() is not { } import)
            return;
        var paths = method.GetCustomAttribute<DefaultDllImportSearchPathsAttribute>() ?? assembly.GetCustomAttribute<DefaultDllImportSearchPathsAttribute>();
        Failure.Check(cilc_method_import_cell(handle.Value, out void** cell));
        // The linker may have bound it.
        if (*cell == null)
            Helpers.ResolvePInvoke(cell, import.Value, import.EntryPoint ?? method.Name, (int?)paths?.Paths ?? -1, Assemblies.RecordOf(assembly));
    }

    [QCall]
    private static void NativeLibrary_FreeLib(nint handle)
    {
        for (Loaded? library = loaded; library != null; library = library.Next)
        {
            if (library.Handle == handle)
                return;
        }
        if (Libc.dlclose(handle) != 0)
            throw new InvalidOperationException();
    }

    [RuntimeImport("cilc_method_import_cell")]
    private static extern Failure* cilc_method_import_cell(nint method, out void** cell);

    [RuntimeImport("cilc_open_embedded")]
    private static extern nint cilc_open_embedded(EmbeddedLibrary* library);

    [RuntimeImport("cilc_find_symbol")]
    private static extern nint cilc_find_symbol(nint library, in byte name);
}
