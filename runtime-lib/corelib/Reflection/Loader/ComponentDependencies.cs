using System;
using System.Collections.Generic;
using System.IO;
using System.Runtime.Loader;
using System.Text;

namespace Cilc;

/// <summary>Finds a plug-in's files for <see cref="AssemblyDependencyResolver"/>, which on <c>dotnet</c> asks the host.</summary>
[OpenOnly]
internal static unsafe class ComponentDependencies
{
    [Replace("System.Runtime.Loader.AssemblyDependencyResolver", ".ctor")]
    private static void Construct(AssemblyDependencyResolver self, string componentAssemblyPath)
    {
        ArgumentNullException.ThrowIfNull(componentAssemblyPath);
        if (!File.Exists(componentAssemblyPath))
            throw Unresolved(componentAssemblyPath, $"Failed to locate managed application [{componentAssemblyPath}]");
        string component = Path.GetFullPath(componentAssemblyPath), directory = Path.GetDirectoryName(component)!;
        bool hasManifest = File.Exists(Path.ChangeExtension(component, "deps.json"));
        self._assemblyPaths = new Dictionary<string, string>(StringComparer.OrdinalIgnoreCase);
        foreach (string path in hasManifest ? Assets(component, "runtime") : Directory.GetFiles(directory, "*.dll"))
            self._assemblyPaths.TryAdd(Path.GetFileNameWithoutExtension(path), path);
        self._nativeSearchPaths = hasManifest ? Array.ConvertAll(Assets(component, "native"), path => Path.GetDirectoryName(path)!) : [directory];
        self._resourceSearchPaths = [directory];
        self._assemblyDirectorySearchPaths = [directory];
    }

    private static string[] Assets(string component, string kind)
    {
        Failure* failure = cilc_component_assets(in Libc.Encode(Path.ChangeExtension(component, "deps.json")), in Libc.Encode(kind), out Words paths);
        if (failure != null)
            throw Unresolved(component, Failure.Take(failure).Message);
        return Encoding.UTF8.GetString(Array.ConvertAll(paths.Take(), unit => (byte)unit)).Split('\0', StringSplitOptions.RemoveEmptyEntries);
    }

    private static InvalidOperationException Unresolved(string component, string reason) =>
        new($"Dependency resolution failed for component {component}. Detailed error: {reason}");

    [RuntimeImport("cilc_component_assets")]
    private static extern Failure* cilc_component_assets(in byte manifest, in byte kind, out Words paths);
}
