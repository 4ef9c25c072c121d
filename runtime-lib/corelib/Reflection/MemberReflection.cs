using System;
using System.Globalization;
using System.IO;
using System.Reflection;
using System.Runtime.Loader;
using System.Threading;

namespace Cilc;

/// <summary>
/// The ways into the reflection that needs metadata, which a closed program does not carry. Each is cut where it starts,
/// so that none of the code behind it is compiled, and reaching one makes the program open. The methods differ only in the
/// signatures that they stand in for.
/// </summary>
[ClosedOnly]
internal static class MemberReflection
{
    private const string TypeType = "System.RuntimeType";
    private const string AssemblyType = "System.Reflection.RuntimeAssembly";
    private const string ModuleType = "System.Reflection.RuntimeModule";
    private const string DelegateType = "System.Delegate";

    [Replace(TypeType, "get_Cache")]
    [Replace(TypeType, "get_DeclaringMethod")]
    [Replace(TypeType, "get_StructLayoutAttribute")]
    [Replace(TypeType, "GetCustomAttributesData")]
    [Replace(TypeType, "GetDefaultMembers")]
    [Replace(TypeType, "GetFunctionPointerCallingConventions")]
    [Replace(TypeType, "GetFunctionPointerParameterTypes")]
    [Replace(TypeType, "GetFunctionPointerReturnType")]
    [Replace(TypeType, "GetGenericParameterConstraints")]
    [Replace(AssemblyType, "get_DefinedTypes")]
    [Replace(AssemblyType, "get_EntryPoint")]
    [Replace(AssemblyType, "GetCustomAttributesData")]
    [Replace(AssemblyType, "GetExportedTypes")]
    [Replace(AssemblyType, "GetForwardedTypes")]
    [Replace(ModuleType, "get_RuntimeType")]
    [Replace(ModuleType, "GetCustomAttributesData")]
    [Replace(ModuleType, "GetDefinedTypes")]
    [Replace(DelegateType, "GetMethodImpl")]
    [Replace("System.MulticastDelegate", "GetMethodImpl")]
    private static object Describe(object self) => throw Unsupported.Metadata(self);

    [Replace(TypeType, "GetConstructors")]
    [Replace(TypeType, "GetEvents")]
    [Replace(TypeType, "GetFields")]
    [Replace(TypeType, "GetMembers")]
    [Replace(TypeType, "GetMethods")]
    [Replace(TypeType, "GetNestedTypes")]
    [Replace(TypeType, "GetProperties")]
    private static object List(RuntimeType type, BindingFlags flags) => throw Unsupported.Metadata(type);

    [Replace(TypeType, "GetEvent")]
    [Replace(TypeType, "GetField")]
    [Replace(TypeType, "GetNestedType")]
    private static object Find(RuntimeType type, string name, BindingFlags flags) => throw Unsupported.Metadata(type + "." + name);

    [Replace(TypeType)]
    private static MemberInfo[] GetMember(RuntimeType type, string name, MemberTypes kinds, BindingFlags flags) =>
        throw Unsupported.Metadata(type + "." + name);

    [Replace(TypeType)]
    private static MethodInfo GetMethodImplCommon(RuntimeType type, string name, int genericParameterCount, BindingFlags flags,
        Binder binder, CallingConventions convention, Type[] types, ParameterModifier[] modifiers) =>
        throw Unsupported.Metadata(type + "." + name);

    [Replace(TypeType)]
    private static ConstructorInfo GetConstructorImpl(RuntimeType type, BindingFlags flags, Binder binder,
        CallingConventions convention, Type[] types, ParameterModifier[] modifiers) =>
        throw Unsupported.Metadata(type);

    [Replace(TypeType)]
    private static PropertyInfo GetPropertyImpl(RuntimeType type, string name, BindingFlags flags, Binder binder,
        Type returnType, Type[] types, ParameterModifier[] modifiers) =>
        throw Unsupported.Metadata(type + "." + name);

    [Replace(TypeType)]
    private static object InvokeMember(RuntimeType type, string name, BindingFlags flags, Binder binder, object target,
        object[] arguments, ParameterModifier[] modifiers, CultureInfo culture, string[] namedParameters) =>
        throw Unsupported.Metadata(type + "." + name);

    [Replace(TypeType)]
    private static InterfaceMapping GetInterfaceMap(RuntimeType type, Type interfaceType) => throw Unsupported.Metadata(type);

    [Replace(TypeType, "get_GenericParameterAttributes")]
    private static GenericParameterAttributes ParameterAttributes(RuntimeType type) => throw Unsupported.Metadata(type);

    /// <summary>The framework's own goes through the constraints of a generic parameter.</summary>
    [Replace(TypeType)]
    private static RuntimeType? GetBaseType(RuntimeType type)
    {
        if (NativeType.Of(type).IsGenericParameter)
            throw Unsupported.Constraints(type);
        return type.IsActualInterface ? null : type.GetParentType();
    }

    [Replace(TypeType, "get_GUID")]
    [Replace(ModuleType, "get_ModuleVersionId")]
    private static Guid Identify(object self) => throw Unsupported.Metadata(self);

    [Replace(TypeType, "GetMemberWithSameMetadataDefinitionAs")]
    [Replace(DelegateType, "DynamicInvokeImpl")]
    private static object Apply(object self, object argument) => throw Unsupported.Metadata(self);

    [Replace(TypeType, "GetCustomAttributes")]
    [Replace(AssemblyType, "GetCustomAttributes")]
    [Replace(ModuleType, "GetCustomAttributes")]
    private static object[] AllAttributes(object self, bool inherit) => throw Unsupported.Metadata(self);

    [Replace(TypeType, "GetCustomAttributes")]
    [Replace(AssemblyType, "GetCustomAttributes")]
    [Replace(ModuleType, "GetCustomAttributes")]
    private static object[] AttributesOfType(object self, Type attributeType, bool inherit) => throw Unsupported.Metadata(self);

    [Replace(TypeType)]
    [Replace(AssemblyType)]
    [Replace(ModuleType)]
    private static bool IsDefined(object self, Type attributeType, bool inherit) => throw Unsupported.Metadata(self);

    [Replace(TypeType)]
    private static MethodBase GetMethodBase(RuntimeType reflectedType, RuntimeMethodHandleInternal method) =>
        throw Unsupported.Metadata();

    [Replace(TypeType)]
    private static FieldInfo GetFieldInfo(IRuntimeFieldInfo field) => throw Unsupported.Metadata();

    [Replace(TypeType)]
    private static FieldInfo GetFieldInfo(RuntimeType reflectedType, IRuntimeFieldInfo field) => throw Unsupported.Metadata();

    [Replace("System.Reflection.MethodBase")]
    private static MethodBase GetCurrentMethod() => throw Unsupported.Metadata();

    [Replace(DelegateType)]
    private static Delegate CreateDelegate(Type type, object target, string method, bool ignoreCase, bool throwOnBindFailure) =>
        throw Unsupported.Metadata(method);

    [Replace(DelegateType)]
    private static Delegate CreateDelegate(Type type, Type target, string method, bool ignoreCase, bool throwOnBindFailure) =>
        throw Unsupported.Metadata(method);

    [Replace(DelegateType)]
    private static Delegate CreateDelegateInternal(RuntimeType type, RuntimeMethodInfo method, object firstArgument,
        DelegateBindingFlags flags) =>
        throw Unsupported.Metadata(type);

    [Replace(TypeType)]
    private static Type MakeGenericType(RuntimeType definition, Type[] arguments) => throw Unsupported.Metadata(definition);

    [Replace("System.Type", "GetType")]
    private static Type FindType(string name) => throw Unsupported.Metadata(name);

    [Replace("System.Type", "GetType")]
    private static Type FindType(string name, bool throwOnError) => throw Unsupported.Metadata(name);

    [Replace("System.Type", "GetType")]
    private static Type FindType(string name, bool throwOnError, bool ignoreCase) => throw Unsupported.Metadata(name);

    [Replace("System.Reflection.TypeNameResolver", "GetType")]
    private static Type FindType(string name, bool throwOnError, bool ignoreCase, Assembly topLevelAssembly) =>
        throw Unsupported.Metadata(name);

    [Replace("System.Reflection.TypeNameResolver", "GetType")]
    private static Type FindType(string name, Func<AssemblyName, Assembly> assemblyResolver,
        Func<Assembly, string, bool, Type> typeResolver, Assembly requestingAssembly, bool throwOnError, bool ignoreCase,
        bool extensibleParser) =>
        throw Unsupported.Metadata(name);

    [Replace(AssemblyType)]
    private static RuntimeAssembly InternalLoad(AssemblyName name, ref StackCrawlMark mark, AssemblyLoadContext context,
        RuntimeAssembly requestingAssembly, bool throwOnFileNotFound) =>
        throw Unsupported.Metadata(name.Name);

    [Replace("System.Runtime.Loader.AssemblyLoadContext", "get_Default")]
    [Replace("System.Runtime.Loader.AssemblyLoadContext", "GetLoadedAssemblies")]
    private static object LoaderState() => throw Unsupported.Metadata();

    [Replace("System.Runtime.Loader.AssemblyLoadContext", ".ctor")]
    private static void NewLoadContext(AssemblyLoadContext self, bool representsTpa, bool isCollectible, string name) =>
        throw Unsupported.Metadata();

    [Replace("System.Reflection.Assembly", "LoadFile")]
    [Replace("System.Reflection.Assembly", "LoadFrom")]
    private static Assembly FromFile(string path) => throw Unsupported.Metadata();

    [Replace("System.Reflection.Assembly", "Load")]
    private static Assembly FromBytes(byte[] image, byte[] symbols) => throw Unsupported.Metadata();

    [Replace("System.Reflection.Emit.AssemblyBuilder")]
    private static void EnsureDynamicCodeSupported() => throw Unsupported.Metadata();

    [Replace("System.Runtime.Loader.AssemblyDependencyResolver", ".ctor")]
    private static void NewDependencyResolver(AssemblyDependencyResolver self, string path) => throw Unsupported.Metadata();

    [Replace("System.Reflection.Assembly")]
    private static RuntimeAssembly GetExecutingAssembly(ref StackCrawlMark mark) => throw Unsupported.Metadata();

    [Replace(AssemblyType)]
    private static Stream GetManifestResourceStream(RuntimeAssembly assembly, string name) => throw Unsupported.Metadata(name);

    [Replace(AssemblyType)]
    private static string[] GetManifestResourceNames(RuntimeAssembly assembly) => throw Unsupported.Metadata();

    [Replace("System.Resources.ResourceManager")]
    private static void CommonAssemblyInit(System.Resources.ResourceManager manager) => throw Unsupported.Metadata();
}
