// Assemblies, modules, load contexts, finding types by name, who is on the stack, and Marshal on unnamed types.
// also: run-time
using System;
using System.Collections;
using System.Collections.Generic;
using System.Diagnostics;
using System.Globalization;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Resources;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Loader;
using System.Threading.Tasks;

[assembly: AssemblyVersion("2.3.4.5")]
[assembly: AssemblyMetadata("Colour", "green")]
[assembly: TypeForwardedTo(typeof(Lazy<>))]
[assembly: TypeForwardedTo(typeof(Environment))]

namespace Shop
{
    public class Basket
    {
        public class Line { internal struct Price; }
        protected class Secret;
    }

    public class Shelf<T> where T : Stream, IComparable;

    sealed class KindAttribute(Type kind) : Attribute { public Type Kind => kind; }

    [Kind(typeof(Dictionary<Basket.Line, Uri[]>))]
    class Hidden;

    [StructLayout(LayoutKind.Sequential, CharSet = CharSet.Ansi)]
    struct Label
    {
        public byte Tag;
        [MarshalAs(UnmanagedType.ByValTStr, SizeConst = 6)] public string Text;
        public bool IsOn;
        public double Weight;
        public override string ToString() => $"{Tag} {Text} {IsOn} {Weight}";
    }

    delegate int Measure(string text);
}

static class Program
{
    static readonly Assembly Own = typeof(Program).Assembly;

    static void Main()
    {
        Identity();
        Types();
        Names();
        Loading();
        Contexts();
        Resources();
        Stack();
        Marshalling();
        RareMarshalling();
    }

    static void Show(string label, Func<object> question)
    {
        try
        {
            object answer = question();
            Console.WriteLine($"{label}: {(answer is IEnumerable all and not string ? string.Join(" | ", all.Cast<object>()) : answer ?? "null")}");
        }
        catch (Exception failure)
        {
            string subject = failure switch { FileNotFoundException e => e.FileName, TypeLoadException e => e.TypeName, _ => "" };
            Console.WriteLine($"{label}: {failure.GetType().Name} [{subject}] {failure.Message.TrimEnd()}");
        }
    }

    /// <summary>Hides a name from the compiler.</summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    static string Late(string name) => name;

    static void Identity()
    {
        foreach (Assembly assembly in new[] { Own, typeof(Enumerable).Assembly, typeof(object).Assembly })
        {
            AssemblyName name = assembly.GetName();
            Show("name", () => $"{name} {name.Flags} {name.GetPublicKey().Length} '{name.CultureName}' {assembly.ImageRuntimeVersion}");
            Module module = assembly.ManifestModule;
            module.GetPEKind(out PortableExecutableKinds kinds, out ImageFileMachine machine);
            Show("module", () => $"{module.ScopeName} {module.MetadataToken} {module.MDStreamVersion} {kinds} {machine}");
            Show("same module", () => assembly.GetModule(module.ScopeName.ToUpperInvariant()) == module && module.ModuleVersionId != Guid.Empty);
            Show("entry point", () => assembly.EntryPoint);
        }
        Show("version id", () => typeof(object).Module.ModuleVersionId);
        Show("references", () => Own.GetReferencedAssemblies().Select(name => name.FullName));
        Show("metadata", () => Own.GetCustomAttribute<AssemblyMetadataAttribute>().Value);
        Show("globals", () => Own.ManifestModule.GetMethods().Length + Own.ManifestModule.GetFields().Length);
        Show("other module", () => Own.GetModule("other.dll"));
    }

    static void Types()
    {
        Show("defined", () => Own.GetTypes().Where(type => type.Namespace == "Shop"));
        Show("count", () => Own.DefinedTypes.Count());
        Show("exported", () => Own.GetExportedTypes());
        Show("forwarded", () => Own.GetForwardedTypes());
        Show("framework", () => typeof(Enumerable).Assembly.GetExportedTypes());
        Show("core library", () => typeof(object).Assembly.GetTypes().Length);
        Show("in attribute", () => typeof(Shop.Hidden).GetCustomAttribute<Shop.KindAttribute>().Kind);
        Type parameter = typeof(Shop.Shelf<>).GetGenericArguments()[0];
        Show("constraints", () => $"{parameter.BaseType} {parameter.IsEnum}");
    }

    static void Names()
    {
        string[] names =
        [
            "Shop.Basket", "Shop.Basket+Line+Price", "shop.basket+LINE", "Shop.Basket+Absent", "Shop.Absent", "System.Int32[,][]",
            "Shop.Basket*&", "System.Uri", "System.Uri, System.Private.Uri", "system.uri, SYSTEM.RUNTIME", "System.String, mscorlib",
            "System.Collections.Generic.List`1[Shop.Label]", "System.Lazy`1[[System.Uri, netstandard]]", "System.Nullable`1[System.String]",
            "Shop.Shelf`1", "Shop.Basket, Absent", "Shop.Basket, assemblies, Version=1.0.0.0", "Shop.Basket[", "",
        ];
        foreach (string name in names)
        {
            Show(name, () => Type.GetType(name, throwOnError: true));
            Show("  any case", () => Type.GetType(name, throwOnError: false, ignoreCase: true));
            Show("  in assembly", () => Own.GetType(name, throwOnError: true));
        }
        Show("constant", () => Type.GetType("Shop.Basket+Line"));
        Func<string, Type> find = Type.GetType;
        Show("by delegate", () => find("Shop.Hidden").Name);
        Show("by reflection", () => typeof(Type).GetMethod("GetType", [typeof(string)]).Invoke(null, ["Shop.Hidden"]));
        Show("resolvers", () => Type.GetType("Shop.Basket, Alias", _ => Own, null));
        Show("type resolver", () => Type.GetType("Any[]", null, (_, _, _) => typeof(int), true));
        Show("instance", () => Own.CreateInstance(Late("Shop.Basket")));
        Show("by both names", () => Activator.CreateInstance("assemblies", Late("Shop.Basket+Line")).Unwrap());
        AppDomain.CurrentDomain.TypeResolve += (_, request) => request.Name == "System.Uri" ? typeof(Uri).Assembly : null;
        Show("type event", () => Type.GetType(Late("System.Uri")));
    }

    static void Loading()
    {
        string[] names =
        [
            "assemblies", "ASSEMBLIES, Version=2.3", "assemblies, Version=2.4.0.0", "assemblies, Culture=neutral, PublicKeyToken=null",
            "System.Linq", "System.Runtime, Version=4.0.0.0", "System.Linq, Version=99.0.0.0", "Absent", "Absent, Version=1.2.3.4", "", "a,b",
        ];
        foreach (string name in names)
            Show("load " + name, () => Assembly.Load(name));
        Show("same", () => Assembly.Load(Own.GetName()) == Own && Assembly.GetEntryAssembly() == Own);
        Assembly[] loaded = AppDomain.CurrentDomain.GetAssemblies();
        Show("loaded", () => $"{loaded[0].GetName().Name} {loaded.Contains(Own)} {loaded.Contains(typeof(Enumerable).Assembly)}");
        Show("only ours", () => loaded.Select(assembly => assembly.GetName().Name).Where(name => name.StartsWith("Cilc")));

        AppDomain.CurrentDomain.AssemblyResolve += (_, request) =>
        {
            if (request.Name.StartsWith("Alias"))
                Console.WriteLine($"asked for {request.Name} by {request.RequestingAssembly?.GetName().Name}");
            return request.Name.StartsWith("Alias") ? Own : null;
        };
        Show("assembly event", () => Assembly.Load("Alias"));
    }

    sealed class Plugins() : AssemblyLoadContext("plugins", isCollectible: true)
    {
        protected override Assembly Load(AssemblyName name)
        {
            Console.WriteLine("plugins: " + name.Name);
            return null;
        }
    }

    static void Contexts()
    {
        AssemblyLoadContext standard = AssemblyLoadContext.Default;
        Show("default", () => $"{standard.Name} {AssemblyLoadContext.GetLoadContext(Own) == standard} {standard.Assemblies.Contains(Own)}");
        standard.Resolving += (context, name) =>
        {
            Console.WriteLine($"{context.Name} resolves {name}");
            return null;
        };
        var plugins = new Plugins();
        plugins.Resolving += (context, name) =>
        {
            Console.WriteLine($"{context.Name} resolves {name.Name}");
            return null;
        };
        plugins.Unloading += context => Console.WriteLine("unloading " + context.Name);
        Show("found", () => plugins.LoadFromAssemblyName(new AssemblyName("System.Linq")) == typeof(Enumerable).Assembly);
        Show("not found", () => plugins.LoadFromAssemblyName(new AssemblyName("Nowhere")));
        Show("all", () => AssemblyLoadContext.All.Select(context => context.Name));
        plugins.Unload();

        standard.ResolvingUnmanagedDll += (assembly, name) => assembly == Own && name == "arithmetic" ? NativeLibrary.Load("libm.so.6") : 0;
        Show("native event", () => cbrt(27));
    }

    [DllImport("arithmetic")]
    static extern double cbrt(double value);

    static void Resources()
    {
        Assembly linq = typeof(Enumerable).Assembly;
        const string Strings = "FxResources.System.Linq.SR";
        Show("names", () => linq.GetManifestResourceNames());
        Show("length", () => linq.GetManifestResourceStream(Strings + ".resources").Length);
        Show("place", () => linq.GetManifestResourceInfo(Strings + ".resources").ResourceLocation);
        Show("absent", () => (object)Own.GetManifestResourceStream("absent") ?? Own.GetManifestResourceInfo("absent"));
        Show("empty", () => Own.GetManifestResourceStream(""));
        Show("null", () => Own.GetManifestResourceStream(null));
        Show("string", () => new ResourceManager(Strings, linq).GetString("NoElements", CultureInfo.InvariantCulture));
        Show("no such set", () => new ResourceManager("Absent", Own).GetString("Key"));
        AppDomain.CurrentDomain.ResourceResolve += (_, _) => linq;
        Show("resource event", () => Own.GetManifestResourceStream(Strings + ".resources").Length);
    }

    static void Stack()
    {
        Show("current", () => MethodBase.GetCurrentMethod().DeclaringType.DeclaringType);
        Show("generic", () => Current<int>.Method("text"));
        Show("calling", () => Calling().GetName().Name);
        Show("called back", () => new Lazy<Assembly>(Calling).Value.GetName().Name);
        Show("called by reflection", () => ((Assembly)typeof(Program).GetMethod(nameof(Calling)).Invoke(null, null)).GetName().Name);
        Show("frames", () => Frames(1).Take(2));
        Show("frame", () => Frames("one").Single());
        Show("iterator", () => Steps().First());
        Show("async", () => Later().Result);
        try
        {
            Fail(3);
        }
        catch (Exception failure)
        {
            Show("target site", () => $"{failure.TargetSite} in {failure.Source}");
            Show("thrown through", () => new StackTrace(failure).GetFrames().Select(frame => frame.GetMethod().Name));
        }
        Show("not thrown", () => new Exception().TargetSite);
    }

    static class Current<T>
    {
        public static string Method<U>(U value) => $"{MethodBase.GetCurrentMethod().DeclaringType} {MethodBase.GetCurrentMethod()}";
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static Assembly Calling() => Assembly.GetCallingAssembly();

    [MethodImpl(MethodImplOptions.NoInlining)]
    static MethodBase[] Frames(int overload) => new StackTrace().GetFrames().Select(frame => frame.GetMethod()).ToArray();

    [MethodImpl(MethodImplOptions.NoInlining)]
    static MethodBase[] Frames(string overload) => [new StackFrame(0).GetMethod()];

    static IEnumerable<string> Steps()
    {
        yield return Describe(new StackFrame().GetMethod());
    }

    static async Task<string> Later()
    {
        await Task.Yield();
        return Describe(new StackFrame().GetMethod());
    }

    static string Describe(MethodBase method) => method.DeclaringType.Name + "." + method.Name;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Fail(int code) => throw new InvalidOperationException("code " + code);

    static void Marshalling()
    {
        Type label = Type.GetType(Late("Shop.Label")), date = Type.GetType(Late("System.Runtime.InteropServices.ComTypes.FILETIME"));
        Show("sizes", () => $"{Marshal.SizeOf(label)} {Marshal.OffsetOf(label, "Weight")} {Marshal.SizeOf(date)} {Marshal.OffsetOf(date, "dwHighDateTime")}");
        Show("no layout", () => Marshal.SizeOf(Type.GetType(Late("Shop.Basket"))));
        nint memory = Marshal.AllocHGlobal(64);
        object value = Activator.CreateInstance(label);
        label.GetField("Text").SetValue(value, "too long");
        label.GetField("IsOn").SetValue(value, true);
        Marshal.StructureToPtr(value, memory, false);
        Show("round trip", () => Marshal.PtrToStructure(memory, label));
        Marshal.WriteInt64(memory, 7L << 32);
        Show("framework struct", () => date.GetField("dwHighDateTime").GetValue(Marshal.PtrToStructure(memory, date)));
        Show("no instance", () => Marshal.PtrToStructure(memory, typeof(IDisposable)));
        Marshal.DestroyStructure(memory, label);
        Marshal.FreeHGlobal(memory);

        nint strlen = NativeLibrary.GetExport(NativeLibrary.Load("libc.so.6"), "strlen");
        Type measure = Type.GetType(Late("Shop.Measure")), start = Type.GetType(Late("System.Threading.ThreadStart"));
        Show("native function", () => Marshal.GetDelegateForFunctionPointer(strlen, measure).DynamicInvoke("seven"));
        Delegate callback = Delegate.CreateDelegate(start, typeof(Program), nameof(CalledBack));
        unsafe
        {
            ((delegate* unmanaged<void>)Marshal.GetFunctionPointerForDelegate(callback))();
        }
        GC.KeepAlive(callback);
    }

    struct Labelled
    {
        public string Label;
        public int Number;
    }

    [DllImport("libc")] static extern int getpid();
    [DllImport("libc")] static extern int lacking();

    static void RareMarshalling()
    {
#pragma warning disable CS0618
        object boxed = new Labelled { Label = "label", Number = 1 };
        Marshal.WriteInt32(boxed, 8, 5);
        Show("in an object", () => $"{Marshal.ReadInt32(boxed, 8)} {((Labelled)boxed).Label} {((Labelled)boxed).Number}");
        foreach (Array array in new Array[] { new byte[] { 1, 2, 3 }, new short[] { -1, 2 }, new[] { true, false }, new[] { 'a', 'b' } })
        {
            Marshal.WriteByte(array, array is bool[] ? 4 : 1, 65);
            Show("in an array", () => $"{Marshal.ReadInt16(array, 0)} {string.Join(' ', array.Cast<object>())}");
        }
#pragma warning restore CS0618
        Show("size of a byref", () => Marshal.SizeOf(typeof(int).MakeByRefType()));
        foreach (Func<int> import in new[] { getpid, lacking })
            Show("prelinked", () => { Marshal.Prelink(import.Method); return import.Method.Name; });

        Assembly own = Assembly.GetExecutingAssembly();
        AssemblyLoadContext.Default.ResolvingUnmanagedDll += (_, name) => name == "alias" ? NativeLibrary.Load("libc.so.6") : 0;
        Show("resolved by the event", () => (NativeLibrary.TryLoad("alias", own, null, out _), NativeLibrary.TryLoad("unknown", own, null, out _)));
        Show("own file", () => own.GetFiles().Single().ReadByte());
    }

    static void CalledBack() => Console.WriteLine("called back from native code");
}
