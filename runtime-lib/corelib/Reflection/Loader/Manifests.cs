using System;
using System.Configuration.Assemblies;
using System.Globalization;
using System.Reflection;
using System.Runtime.CompilerServices;

namespace Cilc;

/// <summary>What an assembly's manifest and headers say of it. Its names need no metadata: see <see cref="Assemblies"/>.</summary>
[OpenOnly]
internal static unsafe class Manifests
{
    private const string AssemblyType = "System.Reflection.RuntimeAssembly";
    private const int StreamVersion = 0x2_0000;

    /// <summary>A row of the Assembly or AssemblyRef table: <c>dynamic/src/assemblies/manifest.rs</c>.</summary>
    public struct Identity
    {
        public Bytes Name;
        public Bytes Culture;
        public Bytes KeyOrToken;
        public AssemblyNameFlags Flags;
        public AssemblyHashAlgorithm HashAlgorithm;
        public ushort Major, Minor, Build, Revision;
        public Bytes ModuleName;
        public Bytes ModuleId;

        public readonly Version Version => new(Major, Minor, Build, Revision);
    }

    private struct Headers
    {
        public Bytes RuntimeVersion;
        public PortableExecutableKinds Kinds;
        public ImageFileMachine Machine;
    }

    public static Identity IdentityOf(RuntimeAssembly assembly)
    {
        cilc_assembly_identity(Assemblies.RecordOf(assembly), out Identity identity);
        return identity;
    }

    [Replace(AssemblyType)]
    private static Version GetVersion(RuntimeAssembly assembly) => IdentityOf(assembly).Version;

    [Replace(AssemblyType)]
    private static CultureInfo GetLocale(RuntimeAssembly assembly) =>
        IdentityOf(assembly).Culture is { Length: > 0 } name ? CultureInfo.GetCultureInfo(name.Decode()) : CultureInfo.InvariantCulture;

    [Replace(AssemblyType)]
    private static byte[] GetPublicKey(RuntimeAssembly assembly) => IdentityOf(assembly).KeyOrToken.ToArray();

    [Replace(AssemblyType)]
    private static AssemblyNameFlags GetFlags(RuntimeAssembly assembly) => IdentityOf(assembly).Flags;

    [Replace(AssemblyType)]
    private static AssemblyHashAlgorithm GetHashAlgorithm(RuntimeAssembly assembly) => IdentityOf(assembly).HashAlgorithm;

    [Replace(AssemblyType)]
    private static AssemblyName[] GetReferencedAssemblies(RuntimeAssembly assembly)
    {
        AssemblyRecord* record = Assemblies.RecordOf(assembly);
        var names = new AssemblyName[cilc_assembly_reference_count(record)];
        for (int i = 0; i < names.Length; i++)
            names[i] = Reference(record, i);
        return names;
    }

    public static AssemblyName Reference(AssemblyRecord* assembly, int index)
    {
        cilc_assembly_reference(assembly, index, out Identity reference);
        return NameOf(reference);
    }

    public static AssemblyName NameOf(in Identity reference)
    {
        var name = new AssemblyName
        {
            Name = reference.Name.Decode(),
            Version = reference.Version,
            CultureInfo = new CultureInfo(reference.Culture.Decode()),
            RawFlags = reference.Flags,
        };
        if ((reference.Flags & AssemblyNameFlags.PublicKey) != 0)
            name.SetPublicKey(reference.KeyOrToken.ToArray());
        else
            name.SetPublicKeyToken(reference.KeyOrToken.ToArray());
        return name;
    }

    [Replace(AssemblyType, "get_EntryPoint")]
    private static MethodInfo? EntryPoint(RuntimeAssembly assembly) =>
        (MethodInfo?)Callers.MethodAt(cilc_assembly_entry_point(Assemblies.RecordOf(assembly)));

    [Replace(AssemblyType, "get_ImageRuntimeVersion")]
    private static string RuntimeVersion(RuntimeAssembly assembly)
    {
        cilc_assembly_headers(Assemblies.RecordOf(assembly), out Headers headers);
        return headers.RuntimeVersion.Decode();
    }

    [QCall]
    private static void ModuleHandle_GetPEKind(QCallModule module, int* kinds, int* machine)
    {
        cilc_assembly_headers((AssemblyRecord*)module._module, out Headers headers);
        (*kinds, *machine) = ((int)headers.Kinds, (int)headers.Machine);
    }

    /// <summary>Version 1 of the tables went out with .NET Framework 1.1.</summary>
    [QCall]
    private static int ModuleHandle_GetMDStreamVersion(QCallModule module) => StreamVersion;

    [RuntimeImport("cilc_assembly_identity")]
    private static extern void cilc_assembly_identity(AssemblyRecord* assembly, out Identity identity);

    [RuntimeImport("cilc_assembly_reference_count")]
    private static extern int cilc_assembly_reference_count(AssemblyRecord* assembly);

    [RuntimeImport("cilc_assembly_reference")]
    private static extern void cilc_assembly_reference(AssemblyRecord* assembly, int index, out Identity identity);

    [RuntimeImport("cilc_assembly_entry_point")]
    private static extern nint cilc_assembly_entry_point(AssemblyRecord* assembly);

    [RuntimeImport("cilc_assembly_headers")]
    private static extern void cilc_assembly_headers(AssemblyRecord* assembly, out Headers headers);
}
