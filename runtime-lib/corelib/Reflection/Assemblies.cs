using System;
using System.IO;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Cilc;

/// <summary>
/// Assemblies and their one module each, as far as they are known without metadata.
/// </summary>
internal static unsafe class Assemblies
{
    private const string AssemblyType = "System.Reflection.RuntimeAssembly";
    private const string ModuleType = "System.Reflection.RuntimeModule";

    public static AssemblyRecord* Defining(NativeType type)
    {
        NativeType root = type.Root;
        bool isFunctionPointer = root.Kind == CorElementType.ELEMENT_TYPE_FNPTR;
        return (isFunctionPointer ? new NativeType(Intrinsics.MethodTableOf<object>()) : root).Record->Assembly;
    }

    public static RuntimeAssembly AssemblyOf(AssemblyRecord* record)
    {
        if (record->ExposedAssembly is { } existing)
            return existing;
        var assembly = Unsafe.As<RuntimeAssembly>(Intrinsics.Allocate<RuntimeAssembly>());
        assembly.m_assembly = (nint)record;
        return Interlocked.CompareExchange(ref record->ExposedAssembly, assembly, null) ?? assembly;
    }

    public static RuntimeModule ModuleOf(AssemblyRecord* record)
    {
        if (record->ExposedModule is { } existing)
            return existing;
        var module = Unsafe.As<RuntimeModule>(Intrinsics.Allocate<RuntimeModule>());
        module.m_runtimeAssembly = AssemblyOf(record);
        module.m_pData = (nint)record;
        return Interlocked.CompareExchange(ref record->ExposedModule, module, null) ?? module;
    }

    public static AssemblyRecord* RecordOf(RuntimeAssembly assembly) => (AssemblyRecord*)assembly.m_assembly;

    [Replace("System.RuntimeTypeHandle")]
    private static RuntimeAssembly GetAssembly(RuntimeType type) => AssemblyOf(Defining(NativeType.Of(type)));

    [Replace("System.RuntimeTypeHandle")]
    private static RuntimeModule GetModule(RuntimeType type) => ModuleOf(Defining(NativeType.Of(type)));

    [Replace("System.Reflection.Assembly")]
    private static RuntimeAssembly GetEntryAssemblyInternal() => AssemblyOf(ProgramRecord.Current->EntryAssembly);

    /// <summary>Every program has an <c>AppDomain</c>, whose <c>ToString</c> would otherwise bring in <see cref="AssemblyName"/>.</summary>
    [Replace("System.AppDomain", "get_FriendlyName")]
    private static string DomainName(AppDomain domain) => Text.Decode(ProgramRecord.Current->EntryAssembly->SimpleName);

    [Replace(AssemblyType, "get_FullName")]
    private static string FullName(RuntimeAssembly assembly) => assembly.m_fullname ??= Text.Decode(RecordOf(assembly)->FullName);

    [Replace(AssemblyType, "GetSimpleName")]
    private static string SimpleName(RuntimeAssembly assembly) => Text.Decode(RecordOf(assembly)->SimpleName);

    [ClosedOnly, Replace(AssemblyType)]
    private static AssemblyName GetName(RuntimeAssembly assembly, bool copiedName) => new(FullName(assembly));

    [Replace(AssemblyType, "get_Location")]
    private static string Location(RuntimeAssembly assembly) => 
        (Intrinsics.IsOpen() ? Provenance.Of(assembly)?.Location : null) ?? CarriedFiles.PathOf(assembly);

    [Replace(AssemblyType, "GetCodeBase")]
    private static string? CodeBase(RuntimeAssembly assembly) => Location(assembly) is not "" and var path ? "file://" + path : null;

    [Replace(AssemblyType, "get_IsDynamic")]
    private static bool IsDynamic(RuntimeAssembly assembly) => Intrinsics.IsOpen() && Provenance.Of(assembly) is { Image: null };

    [Replace(AssemblyType, "get_IsCollectible")]
    public static bool IsCollectible(RuntimeAssembly assembly) => Intrinsics.IsOpen() && Provenance.Of(assembly) is { Arena: not null };

    [Replace(AssemblyType)]
    private static RuntimeModule GetManifestModule(RuntimeAssembly assembly) => ModuleOf(RecordOf(assembly));

    [Replace(AssemblyType)]
    private static Module? GetModule(RuntimeAssembly assembly, string name)
    {
        if (name == null)
            throw new ArgumentNullException(null, "File name cannot be null.");
        if (name.Length == 0)
            throw new ArgumentException("Empty file name is not legal.");
        RuntimeModule module = GetManifestModule(assembly);
        return name.Equals(ModuleName(module), StringComparison.OrdinalIgnoreCase) ? module : null;
    }

    [Replace(AssemblyType, "GetTokenInternal")]
    private static int AssemblyToken(RuntimeAssembly assembly) => 0x2000_0001;

    [QCall("ModuleHandle_GetToken")]
    private static int ModuleToken(QCallModule module) => 1;

    [Replace(AssemblyType)]
    private static RuntimeModule[] GetModulesInternal(RuntimeAssembly assembly, bool loadIfNotFound, bool getResourceModules) =>
        [ModuleOf(RecordOf(assembly))];

    [Replace(ModuleType, "get_ScopeName")]
    private static string ModuleName(RuntimeModule module) => Intrinsics.IsOpen() && Provenance.Of(module.m_runtimeAssembly) != null
        ? Manifests.IdentityOf(module.m_runtimeAssembly).ModuleName.Decode()
        : SimpleName(module.m_runtimeAssembly) + ".dll";

    [Replace(ModuleType, "get_Name")]
    private static string ModuleFileName(RuntimeModule module) => Intrinsics.IsOpen() && Provenance.Of(module.m_runtimeAssembly) != null
        ? Path.GetFileName(ModulePath(module))
        : ModuleName(module);

    [Replace(ModuleType, "GetFullyQualifiedName")]
    private static string ModulePath(RuntimeModule module) =>
        IsDynamic(module.m_runtimeAssembly) ? "<In Memory Module>" : Location(module.m_runtimeAssembly) is not "" and var path ? path : "<Unknown>";
}
