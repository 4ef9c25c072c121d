using System;
using System.Runtime.InteropServices;
using System.Text;

namespace Cilc;

/// <summary>The properties that <c>dotnet</c>'s host gives every program, and those of its runtimeconfig.</summary>
internal static unsafe class HostProperties
{
    public static string? Find(string name) => name switch
    {
        "APP_CONTEXT_BASE_DIRECTORY" => Compiled(name) ?? Lifetime.BaseDirectory(),
        "NATIVE_DLL_SEARCH_DIRECTORIES" => Lifetime.BaseDirectory() + ":",
        "PLATFORM_RESOURCE_ROOTS" => Lifetime.BaseDirectory() + ":",
        "PROBING_DIRECTORIES" => "",
        "TRUSTED_PLATFORM_ASSEMBLIES" when Intrinsics.IsOpen() => CarriedFiles.PathList(),
        "APP_CONTEXT_DEPS_FILES" => InBaseDirectory(Compiled("Cilc.DepsFiles")!),
        "FX_DEPS_FILE" => Compiled("Cilc.FrameworkDepsFile") is { } file ? InBaseDirectory(file) : "",
        "RUNTIME_IDENTIFIER" when Libc.getenv(in "DOTNET_RUNTIME_ID\0"u8[0]) is var chosen && chosen != null && *chosen != 0 =>
            Text.Decode(chosen),
        _ => Compiled(name),
    };

    /// <summary>Completes each path of a list. Every program has this, so it does without <c>Split</c> and <c>Join</c>.</summary>
    private static string InBaseDirectory(string paths) => Lifetime.BaseDirectory()
        + (paths.IndexOf(';') + 1 is > 0 and int next ? paths[..next] + InBaseDirectory(paths[next..]) : paths);

    public static string? Compiled(string name) =>
        CompiledText(Encoding.UTF8.GetBytes(name)) is var value && value != null ? Text.Decode(value) : null;

    /// <summary>Null if the build has set no such property. Every program asks as it starts, so this allocates nothing.</summary>
    public static byte* CompiledText(ReadOnlySpan<byte> name)
    {
        Table table = ProgramRecord.Current->Properties;
        foreach (Property property in new ReadOnlySpan<Property>(table.Entries, (int)table.Count))
        {
            if (MemoryMarshal.CreateReadOnlySpanFromNullTerminated(property.Key).SequenceEqual(name))
                return property.Value;
        }
        return null;
    }
}

internal static unsafe partial class Helpers
{
    /// <summary>One of the framework's messages, in a program that may ask for their keys as it runs.</summary>
    public static string KeyOrMessage(bool usesKeys, string key, string message) => usesKeys ? key : message;
}
