// What is bound by name or at run time: native libraries, UnsafeAccessor and IDynamicInterfaceCastable.
// native: peer.c
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using static Check;
using Kind = System.Runtime.CompilerServices.UnsafeAccessorKind;

[assembly: DisableRuntimeMarshalling]

Libraries.Run();
Accessors.Run();
DynamicCasts.Run();

static class Libraries
{
    [DllImport("libpeer.so", EntryPoint = "same")] static extern char Unconverted(char value);
    [DllImport("peer", EntryPoint = "same")] static extern void Text(string value);
    [DllImport("peer", EntryPoint = "same", SetLastError = true)] static extern void Errno();
    [DllImport("alias", EntryPoint = "same"), DefaultDllImportSearchPaths(DllImportSearchPath.SafeDirectories)] static extern int Aliased(int value);
    [DllImport("libm.so.6"), DefaultDllImportSearchPaths(DllImportSearchPath.AssemblyDirectory)] static extern double cbrt(double value);
    [DllImport("peer"), SuppressGCTransition] static extern int same(int value);
    [DllImport("peer")] static extern void absent();

    public static void Run()
    {
        var assembly = typeof(Libraries).Assembly;
        Show("as they are", $"{Unconverted('€')} {same(3)}");
        Fails("string", () => Text(""));
        Fails("errno", Errno);
        Fails("entry point", absent);
        try { Show("system library", cbrt(8)); }
        catch (DllNotFoundException) { Show("system library", "not searched"); }
        foreach (string name in new[] { "peer", "libpeer", "peer.so", "libm.so.6", "./peer", "absent" })
            Show(name, $"{NativeLibrary.TryLoad(name, out _)} {NativeLibrary.TryLoad(name, assembly, null, out _)} {NativeLibrary.TryLoad(name, assembly, DllImportSearchPath.AssemblyDirectory, out _)}");
        NativeLibrary.SetDllImportResolver(assembly, (name, importer, path) =>
        {
            Show("resolving", $"{name} {importer == assembly} {path}");
            return NativeLibrary.Load("peer", importer, null);
        });
        Show("aliased", $"{Aliased(4)} {Aliased(5)}");
        Fails("second resolver", () => NativeLibrary.SetDllImportResolver(assembly, (_, _, _) => 0));
    }
}

class Vault<T>
{
    static int opened = 10;
    T item;
    Vault(T item) => this.item = item;
    string Describe<U>(U other) => $"{item} {other} {opened}";
    static int Twice(int value) => value * 2;
    protected virtual string Kind => "vault";
}

struct Counter
{
    int count;
    int Next() => ++count;
}

static class Accessors
{
    static class Of<T>
    {
        [UnsafeAccessor(Kind.Constructor)] public static extern Vault<T> New(T item);
        [UnsafeAccessor(Kind.Field)] public static extern ref T item(Vault<T> vault);
        [UnsafeAccessor(Kind.StaticField)] public static extern ref int opened(Vault<T> vault);
        [UnsafeAccessor(Kind.Method)] public static extern string Describe<U>(Vault<T> vault, U other);
        [UnsafeAccessor(Kind.Method)] public static extern string get_Kind(Vault<T> vault);
        [UnsafeAccessor(Kind.StaticMethod)] public static extern int Twice(Vault<T> vault, int value);
        [UnsafeAccessor(Kind.Field)] public static extern ref T[] _items(List<T> list);
    }

    class Hidden
    {
        string Greet(Hidden other) => $"hello {other == this}";
    }

    [UnsafeAccessor(Kind.Method)] static extern int Next(ref Counter counter);
    [UnsafeAccessor(Kind.Field, Name = "count")] static extern ref int Count(ref Counter counter);
    [UnsafeAccessor(Kind.Field)] static extern ref int missing(ref Counter counter);
    [UnsafeAccessor(Kind.Method)] static extern void Missing(ref Counter counter);
    [UnsafeAccessor(Kind.Constructor)] [return: UnsafeAccessorType("Accessors+Hidden")] static extern object NewHidden();
    [UnsafeAccessor(Kind.Method)] static extern string Greet([UnsafeAccessorType("Accessors+Hidden")] object hidden, [UnsafeAccessorType("Accessors+Hidden")] object other);

    public static void Run()
    {
        Vault<string> vault = Of<string>.New("gold");
        Of<string>.item(vault) += "en";
        Of<string>.opened(null)++;
        Counter counter = default;
        Count(ref counter) = 5;
        object hidden = NewHidden();
        Show("accessors", $"{Of<string>.Describe(vault, 1.5)} {Of<string>.get_Kind(vault)} {Of<int>.Twice(null, 4)} {Next(ref counter)} {Of<int>._items([1, 2])[1]} {Greet(hidden, hidden)}");
        Fails("null", () => Of<string>.item(null) = "");
        Fails("wrong type", () => Greet("text", null));
        Fails("no field", () => missing(ref counter));
        Fails("no method", () => Missing(ref counter));
    }
}

static class DynamicCasts
{
    interface INamed { string Name { get; } }
    interface IGreeter : INamed { Large Greet<T>(T whom, Large value); }
    interface ISource<out T> { T Get(); }
    interface IUnmarked { void Run(); }
    interface IMismatched { void Run(); }

    class Plain : INamed { public string Name => "plain"; }

    [DynamicInterfaceCastableImplementation]
    interface IGreeterImplementation : IGreeter
    {
        string INamed.Name => ((Chameleon)(object)this).Label;
        Large IGreeter.Greet<T>(T whom, Large value) => value with { C = $"{Name} greets {whom}".Length };
    }

    [DynamicInterfaceCastableImplementation]
    interface ISourceImplementation<T> : ISource<T> { T ISource<T>.Get() => (T)(object)((INamed)this).Name; }

    class Chameleon(string label) : IDynamicInterfaceCastable, IDisposable
    {
        public string Label => label;
        public void Dispose() => Show("disposed", label);

        public bool IsInterfaceImplemented(RuntimeTypeHandle type, bool throwIfNotImplemented) =>
            Type.GetTypeFromHandle(type).Namespace == null || (throwIfNotImplemented && label == "loud" ? throw new NotSupportedException("never") : false);

        public RuntimeTypeHandle GetInterfaceImplementation(RuntimeTypeHandle type) =>
            (Type.GetTypeFromHandle(type).Name switch
            {
                "ISource`1" => typeof(ISourceImplementation<string>),
                nameof(IUnmarked) => typeof(IUnmarked),
                _ => typeof(IGreeterImplementation),
            }).TypeHandle;
    }

    /// <summary>Has an interface only when a cast insists on it.</summary>
    class Reluctant : IDynamicInterfaceCastable
    {
        public bool IsInterfaceImplemented(RuntimeTypeHandle type, bool throwIfNotImplemented)
        {
            Show("asked", $"{Type.GetTypeFromHandle(type).Name} {throwIfNotImplemented}");
            return throwIfNotImplemented && Type.GetTypeFromHandle(type) != typeof(IComparable);
        }

        public RuntimeTypeHandle GetInterfaceImplementation(RuntimeTypeHandle type) => default;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static bool Casts<T>(object value) => (T)value != null;

    static void AskOnce(object value)
    {
        Show("is", value is INamed);
        Show("cast", (INamed)value != null);
        Show("variant", (ISource<object>)value != null);
        Show("generic", $"{Casts<IGreeter>(value)} {Casts<ISource<string>>(value)}");
        Fails("still denied", () => Casts<IComparable>(value));
        Fails("class", () => Casts<Plain>(value));
    }

    public static void Run()
    {
        AskOnce(new Reluctant());
        object quiet = new Chameleon("quiet"), loud = new Chameleon("loud");
        Show("tests", $"{quiet is IGreeter} {quiet is IComparable} {quiet is ISource<object>} {quiet is Plain} {typeof(INamed).IsInstanceOfType(quiet)}");
        foreach (INamed named in new INamed[] { new Plain(), (INamed)quiet })
            Show("name", named.Name);
        Func<string> get = ((ISource<string>)loud).Get;
        Show("calls", $"{((IGreeter)quiet).Greet(12, new(1, 2, 3))} {((ISource<object>)quiet).Get()} {get()}");
        ((IDisposable)quiet).Dispose();
        Fails("refused", () => _ = (IComparable)loud);
        Fails("denied", () => _ = (IComparable)quiet);
        Fails("unmarked", () => ((IUnmarked)quiet).Run());
        Fails("mismatched", () => ((IMismatched)quiet).Run());
    }
}
