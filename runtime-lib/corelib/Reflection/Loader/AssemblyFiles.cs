using System;
using System.Reflection;
using System.Runtime.Loader;

namespace Cilc;

/// <summary>
/// The ways to load an assembly that the program does not carry. The analysis warns of calls to them: see
/// <c>analysis/src/unavailable.rs</c>.
/// </summary>
internal static class AssemblyFiles
{
    private const string AssemblyType = "System.Reflection.Assembly";
    private const string ContextType = "System.Runtime.Loader.AssemblyLoadContext";

    [Replace(AssemblyType, "LoadFile")]
    [Replace(AssemblyType, "LoadFrom")]
    private static Assembly FromFile(string path) => throw Unsupported.AssemblyFiles();

    [Replace(AssemblyType, "Load")]
    private static Assembly FromBytes(byte[] image, byte[] symbols) => throw Unsupported.AssemblyFiles();

    [Replace(ContextType)]
    private static RuntimeAssembly InternalLoadFromPath(AssemblyLoadContext context, string path, string nativePath) =>
        throw Unsupported.AssemblyFiles();

    [Replace(ContextType)]
    private static Assembly InternalLoad(AssemblyLoadContext context, ReadOnlySpan<byte> image, ReadOnlySpan<byte> symbols) =>
        throw Unsupported.AssemblyFiles();
}
