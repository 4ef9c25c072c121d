using System;
using System.Runtime.InteropServices;

namespace Cilc;

internal static class Globalization
{
    /// <summary>
    /// Loads a library of an app-local ICU from beside the executable, or else from the system. The framework asks on
    /// behalf of an assembly, which would bring assemblies and load contexts into every program that has cultures.
    /// </summary>
    [Replace("System.Globalization.GlobalizationMode")]
    private static nint LoadLibrary(string library, bool failOnLoadFailure)
    {
        string? directory = AppContext.GetData("APP_CONTEXT_BASE_DIRECTORY") as string;
        bool loaded = NativeLibrary.TryLoad(directory + library, out nint handle) || NativeLibrary.TryLoad(library, out handle);
        if (!loaded && failOnLoadFailure)
            Environment.FailFast("Failed to load app-local ICU: " + library);
        return handle;
    }
}
