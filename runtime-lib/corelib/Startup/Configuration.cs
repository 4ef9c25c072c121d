using System;
using System.Collections;
using System.Collections.Generic;

namespace Cilc;

/// <summary>
/// What a program learns of its surroundings. All of it is read on demand, so that start-up does nothing.
/// </summary>
internal static unsafe class Configuration
{
    /// <summary>
    /// The variables that the program has set or, with null, removed. As on <c>dotnet</c>, native code does not see
    /// them.
    /// </summary>
    private static Dictionary<string, string?>? changedVariables;
    private static StaticLock variablesLock;

    /// <summary>
    /// The framework's own store holds only what the program has set; the rest is in the program's record.
    /// </summary>
    [Replace("System.AppContext")]
    private static object? GetData(string name)
    {
        ArgumentNullException.ThrowIfNull(name);
        if (AppContext.s_dataStore is { } store)
        {
            lock (store)
            {
                if (store.TryGetValue(name, out object? value))
                    return value;
            }
        }
        return HostProperties.Find(name);
    }

    [Replace("System.Environment", "GetEnvironmentVariableCore")]
    [Replace("System.Environment", "GetEnvironmentVariableCore_NoArrayPool")]
    private static string? GetVariable(string name)
    {
        using (variablesLock.Enter())
        {
            if (changedVariables != null && changedVariables.TryGetValue(name, out string? changed))
                return changed;
        }
        byte* value = Libc.getenv(in Libc.Encode(name));
        return value == null ? null : Text.Decode(value);
    }

    [Replace("System.Environment")]
    private static void SetEnvironmentVariableCore(string name, string? value)
    {
        using (variablesLock.Enter())
            (changedVariables ??= [])[UpToZero(name)] = value == null ? null : UpToZero(value);
    }

    private static string UpToZero(string text) =>
        text.IndexOf('\0') is >= 0 and int end ? text.Substring(0, end) : text;

    [Replace("System.Environment")]
    private static IDictionary GetEnvironmentVariables()
    {
        var variables = new Hashtable();
        for (byte** entry = cilc_environment(); entry != null && *entry != null; entry++)
        {
            string text = Text.Decode(*entry);
            int equals = text.IndexOf('=');
            if (equals > 0)
                variables[text.Substring(0, equals)] ??= text.Substring(equals + 1);
        }
        using (variablesLock.Enter())
        {
            foreach ((string name, string? value) in changedVariables ?? [])
            {
                if (value == null)
                    variables.Remove(name);
                else
                    variables[name] = value;
            }
        }
        return variables;
    }

    [QCall]
    private static int Environment_GetProcessorCount() => cilc_processor_count();

    [QCall]
    private static void X86BaseCpuId(int* registers, int leaf, int subleaf) => cilc_cpuid(registers, leaf, subleaf);

    [Replace("System.Runtime.JitInfo", "GetCompiledILBytes")]
    [Replace("System.Runtime.JitInfo", "GetCompiledMethodCount")]
    [Replace("System.Runtime.JitInfo", "GetCompilationTimeInTicks")]
    private static long NothingIsCompiledAtRunTime(bool currentThread) => 0;

    [RuntimeImport("cilc_environment")]
    private static extern byte** cilc_environment();

    [RuntimeImport("cilc_processor_count")]
    private static extern int cilc_processor_count();

    [RuntimeImport("cilc_cpuid")]
    private static extern void cilc_cpuid(int* registers, int leaf, int subleaf);
}
