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
        "APP_CONTEXT_DEPS_FILES" => DepsFiles(all: true),
        "FX_DEPS_FILE" => DepsFiles(all: false),
        "RUNTIME_IDENTIFIER" when Libc.getenv(in "DOTNET_RUNTIME_ID\0"u8[0]) is var chosen && chosen != null && *chosen != 0 =>
            Text.Decode(chosen),
        _ => Compiled(name),
    };

    /// <summary>
    /// The paths of the application's <c>deps.json</c> and then of each framework's, or only that of the last framework.
    /// Every program has this, so it does without <c>Split</c> and <c>Join</c>.
    /// </summary>
    private static string DepsFiles(bool all)
    {
        string names = Compiled("Cilc.DepsFiles") + ";", paths = "";
        for (int start = 0, end = 0; end < names.Length; end++)
        {
            if (names[end] != ';')
                continue;
            string path = Lifetime.BaseDirectory() + names.Substring(start, end - start);
            paths = start == 0 ? (all ? path : "") : (all ? paths + ";" + path : path);
            start = end + 1;
        }
        return paths;
    }

    /// <summary>Whether the runtimeconfig names any. Every program asks as it starts, so this allocates nothing.</summary>
    public static bool HasStartupHooks()
    {
        Table table = ProgramRecord.Current->Properties;
        foreach (Property property in new System.ReadOnlySpan<Property>(table.Entries, (int)table.Count))
        {
            if (Libc.strcmp(property.Key, in "STARTUP_HOOKS\0"u8[0]) == 0)
                return *property.Value != 0;
        }
        return false;
    }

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
