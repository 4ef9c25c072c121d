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
        "APP_CONTEXT_DEPS_FILES" when Intrinsics.IsOpen() => string.Join(';', CarriedFiles.DepsFiles()),
        "FX_DEPS_FILE" when Intrinsics.IsOpen() => CarriedFiles.DepsFiles() is [_, .., var last] ? last : "",
        "RUNTIME_IDENTIFIER" when Libc.getenv(in "DOTNET_RUNTIME_ID\0"u8[0]) is var chosen && chosen != null && *chosen != 0 =>
            Text.Decode(chosen),
        _ => Compiled(name),
    };

    public static string? Compiled(string name)
    {
        Table table = ProgramRecord.Current->Properties;
        foreach (Property property in new System.ReadOnlySpan<Property>(table.Entries, (int)table.Count))
        {
            if (Text.Decode(property.Key) == name)
                return Text.Decode(property.Value);
        }
        return null;
    }
}

internal static unsafe partial class Helpers
{
    /// <summary>One of the framework's messages, in a program that may ask for their keys as it runs.</summary>
    public static string KeyOrMessage(bool usesKeys, string key, string message) => usesKeys ? key : message;
}
