using System;
using System.Collections.Generic;
using System.IO;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text;

namespace Cilc;

/// <summary>Lists an assembly's types, and finds one by name. The framework parses the names.</summary>
[OpenOnly]
internal static unsafe class TypeSearch
{
    private const string AssemblyType = "System.Reflection.RuntimeAssembly";
    private const string ModuleType = "System.Reflection.RuntimeModule";
    private const int GlobalTypeToken = 0x0200_0001;

    // The compiler turns a call of Type.GetType into one of these, which are also given the caller's assembly.

    public static Type? GetType(string name, RuntimeAssembly caller) => GetType(name, false, false, caller);

    public static Type? GetType(string name, bool throwOnError, RuntimeAssembly caller) => GetType(name, throwOnError, false, caller);

    public static Type? GetType(string name, bool throwOnError, bool ignoreCase, RuntimeAssembly caller) =>
        TypeNameResolver.GetType(name, caller, throwOnError, ignoreCase);

    public static Type? GetType(string name, Func<AssemblyName, Assembly?>? assemblies, Func<Assembly?, string, bool, Type?>? types,
        RuntimeAssembly caller) =>
        GetType(name, assemblies, types, false, false, caller);

    public static Type? GetType(string name, Func<AssemblyName, Assembly?>? assemblies, Func<Assembly?, string, bool, Type?>? types,
        bool throwOnError, RuntimeAssembly caller) =>
        GetType(name, assemblies, types, throwOnError, false, caller);

    public static Type? GetType(string name, Func<AssemblyName, Assembly?>? assemblies, Func<Assembly?, string, bool, Type?>? types,
        bool throwOnError, bool ignoreCase, RuntimeAssembly caller) =>
        TypeNameResolver.GetType(name, assemblies, types, caller, throwOnError, ignoreCase, extensibleParser: true);

    [Replace(AssemblyType)]
    private static Type? GetTypeCore(RuntimeAssembly assembly, string name, ReadOnlySpan<string> nestedNames, bool throwOnFileNotFound,
        bool ignoreCase)
    {
        // CoreCLR reads each name as a C string.
        static string UpToZero(string text) => text.IndexOf('\0') is >= 0 and var end ? text[..end] : text;
        name = UpToZero(name);
        foreach (string nested in nestedNames)
            name += "\0" + UpToZero(nested);
        byte[] path = Encoding.UTF8.GetBytes(name);
        Failure* failure;
        void* type;
        fixed (byte* start = &MemoryMarshal.GetArrayDataReference(path))
            failure = cilc_assembly_find_type(Assemblies.RecordOf(assembly), start, path.Length, ignoreCase, out type);
        if (failure == null)
            return type == null ? null : new NativeType(type).Exposed;
        Exception problem = Failure.Take(failure);
        return problem is FileNotFoundException && !throwOnFileNotFound ? null : throw problem;
    }

    [Replace(ModuleType)]
    private static RuntimeType?[] GetDefinedTypes(RuntimeModule module)
    {
        AssemblyRecord* assembly = Assemblies.RecordOf(module.m_runtimeAssembly);
        nint[] tokens = Tokens(assembly, visibleOnly: false);
        var types = new RuntimeType?[tokens.Length];
        var problems = new List<Exception>();
        for (int i = 0; i < types.Length; i++)
        {
            Failure* failure = cilc_assembly_type(assembly, (int)tokens[i], out void* type);
            if (failure == null)
                types[i] = new NativeType(type).Exposed;
            else
                problems.Add(Failure.Take(failure));
        }
        return problems.Count == 0
            ? types
            : throw new ReflectionTypeLoadException(types, problems.ToArray(), "Unable to load one or more of the requested types.");
    }

    [Replace(AssemblyType)]
    private static Type[] GetExportedTypes(RuntimeAssembly assembly)
    {
        AssemblyRecord* record = Assemblies.RecordOf(assembly);
        nint[] tokens = Tokens(record, visibleOnly: true);
        var types = new Type[tokens.Length];
        for (int i = 0; i < types.Length; i++)
            types[i] = Load(record, (int)tokens[i])!;
        return types;
    }

    [QCall]
    private static void AssemblyNative_GetForwardedType(QCallAssembly assembly, MetadataToken token, ObjectHandleOnStack type) =>
        *(Type?*)type._ptr = Load((AssemblyRecord*)assembly._assembly, token.Value);

    /// <summary>The type itself keeps its assembly alive for as long as the caller has it.</summary>
    [QCall]
    private static void RuntimeTypeHandle_RegisterCollectibleTypeDependency(QCallTypeHandle type, QCallAssembly assembly) { }

    [Replace("System.ModuleHandle")]
    private static RuntimeType GetModuleType(RuntimeModule module) => Load(Assemblies.RecordOf(module.m_runtimeAssembly), GlobalTypeToken)!;

    private static nint[] Tokens(AssemblyRecord* assembly, bool visibleOnly)
    {
        cilc_assembly_type_tokens(assembly, visibleOnly, out Words tokens);
        return tokens.Take();
    }

    /// <summary>Null for the forwarder of a nested type.</summary>
    private static RuntimeType? Load(AssemblyRecord* assembly, int token)
    {
        Failure.Check(cilc_assembly_type(assembly, token, out void* type));
        return type == null ? null : new NativeType(type).Exposed;
    }

    [RuntimeImport("cilc_assembly_find_type")]
    private static extern Failure* cilc_assembly_find_type(AssemblyRecord* assembly, byte* path, nint length, bool ignoreCase, out void* type);

    [RuntimeImport("cilc_assembly_type_tokens")]
    private static extern void cilc_assembly_type_tokens(AssemblyRecord* assembly, bool visibleOnly, out Words tokens);

    [RuntimeImport("cilc_assembly_type")]
    private static extern Failure* cilc_assembly_type(AssemblyRecord* assembly, int token, out void* type);
}
