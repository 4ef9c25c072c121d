using System;
using System.Buffers;
using System.Globalization;
using System.Runtime.InteropServices;

namespace Cilc;

internal static unsafe class Globalization
{
    /// <summary>A pointer, so that a program without cultures does not contain the code.</summary>
    private static delegate*<void> loadIcu;

    /// <summary>
    /// The framework loads ICU as soon as anything asks whether there are cultures, as <c>Console</c> does. That takes
    /// milliseconds, and fails on a system without ICU, so it waits until a function that needs it is bound.
    /// </summary>
    [Replace("System.Globalization.GlobalizationMode", "LoadICU")]
    private static int PostponeIcu()
    {
        loadIcu = &Icu.EnsureLoaded;
        // Calls that the linker has bound give no notice.
        if (HostProperties.Compiled("Cilc.LinksGlobalization") != null)
            loadIcu();
        return 1;
    }

    public static void BeforeBinding(string library)
    {
        if (loadIcu != null && library == "libSystem.Globalization.Native")
            loadIcu();
    }

    private static class Icu
    {
        static Icu()
        {
            if (Interop.Globalization.LoadICU() == 0)
                Environment.FailFast(GlobalizationMode.Settings.GetIcuLoadFailureMessage());
        }

        public static void EnsureLoaded() { }
    }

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

    // The framework makes the parts of the invariant culture on first use, which stops the compiler from running the
    // static constructors that need them. Below they are made at once.

    [Replace("System.Globalization.CultureData", "get_Invariant")]
    private static CultureData InvariantData()
    {
        // Loading ICU may come back here, so it must not start within the constructor of Data.
        _ = GlobalizationMode.Invariant;
        return Data.Invariant;
    }

    [Replace("System.Globalization.CultureInfo", ".cctor")]
    private static void InitializeCultureInfo()
    {
        var culture = new CultureInfo(CultureData.Invariant, isReadOnly: true);
        CultureInfo.s_InvariantCultureInfo = culture;
        if (GlobalizationMode.Invariant)
            culture._compareInfo = new CompareInfo(culture);
    }

    [Replace("System.Globalization.CompareInfo", ".cctor")]
    private static void InitializeCompareInfo()
    {
        CompareInfo.Invariant = CultureInfo.InvariantCulture.CompareInfo;
        CompareInfo.s_nonSpecialAsciiChars = PlainAscii.Characters;
    }

    private static class Data
    {
        public static readonly CultureData Invariant = CultureData.CreateCultureWithInvariantData();
    }

    /// <summary>The characters that collation need not ask ICU about.</summary>
    private static class PlainAscii
    {
        public static readonly SearchValues<char> Characters = Create();

        private static SearchValues<char> Create()
        {
            string characters = "\t\v\f";
            for (char printable = ' '; printable <= '~'; printable++)
                characters += printable;
            return SearchValues.Create(characters);
        }
    }
}
