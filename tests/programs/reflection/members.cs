// What reflection says of members, generics, signatures and attributes, and in which order.
#nullable enable
#pragma warning disable CS0067, CS0169, CS0414, CS0649
using System;
using System.Collections;
using System.Collections.Generic;
using System.ComponentModel;
using System.Linq;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

[assembly: Note("assembly", Number = 1)]
[module: Note("module")]

enum Color : byte { Red = 1, Green, Blue }

[AttributeUsage(AttributeTargets.All, AllowMultiple = true)]
class NoteAttribute(string? text) : Attribute
{
    public NoteAttribute() : this("none") { }
    public NoteAttribute(Color color, Type? type, object? boxed, long[]? numbers, params object?[] rest)
        : this(Program.Text(new object?[] { color, type, boxed, numbers, rest })) { }

    public int Number;
    public object? Any { get; set; }
    public Type[]? Types { get; set; }
    public Color[]? Colors;
    public string? Label { get; set; } = "unset";

    public override string ToString() => $"Note({text}; {Program.Text(new[] { Number, Any, Types, Colors, Label })})";
}

[AttributeUsage(AttributeTargets.Class | AttributeTargets.Method, Inherited = false)]
class LocalAttribute : Attribute;
class SingleAttribute(int level) : Attribute { public override string ToString() => $"Single({level})"; }
[AttributeUsage(AttributeTargets.Class, AllowMultiple = true)]
class TypedAttribute<T>(T value) : Attribute { public override string ToString() => $"Typed<{typeof(T).Name}>({value})"; }
class BrokenAttribute : Attribute
{
    public BrokenAttribute(bool fails) { if (fails) throw new FormatException("constructor"); }
    public int Value { get => 0; set => throw new FormatException("setter"); }
}

interface IShape { const int Sides = 0; double Area { get; } string Name() => "shape"; T Map<T>(T x); static abstract int Rank(); }
interface IPlain { void First(); void Second(); }

[Note("base"), Local, Single(1), DefaultMember("Item")]
abstract class Base<TKey> : IPlain
{
    public static int Count;
    [ThreadStatic] public static int PerThread;
    public TKey? Key;
    public const string Tag = "tag";
    protected internal long shared;
    private byte hidden;
    public static string? Last;
    public event Action? Changed;
    public virtual event Action<TKey>? Moved;
    [Note("property")] public virtual int Size { get; protected set; }
    public virtual object Covariant => "";
    public TKey? Hidden { get; set; }
    public int Same { get; set; }
    [Note("method"), Local] public abstract void First();
    void IPlain.Second() { }
    public virtual string Describe([Note("parameter")] int depth) => "";
    public virtual void Replaced() { }
    public virtual TOut? Convert<TOut>(TKey key) where TOut : class => null;
    protected static void Helper() { }
    private void Secret() { }
    public class Nested<TInner> { }
    private enum Inner { }
}

[Note(Color.Green, typeof(Dictionary<int, List<string>>), Color.Blue, new[] { 1L, -2 }, 'c', 2.5f, null, typeof(int[,]), new[] { "a", null })]
[Note(0, null, null, null, Any = new[] { Color.Red }, Types = new[] { typeof(Base<>), typeof(Guid) }, Colors = new[] { Color.Blue }, Label = null)]
[Single(2), Typed<Color>(Color.Red), Typed<string>("s"), Serializable, Guid("12345678-1234-1234-1234-123456789abc")]
class Derived : Base<int>, IShape
{
    static Derived() { }
    public Derived() { }
    internal Derived(int size) { }
    public new string? Key;
    public override event Action<int>? Moved;
    public override int Size => 1;
    public override string Covariant => "";
    public new int Hidden { get; set; }
    public new int Same { get; set; }
    public double Area => 0;
    public string this[int row, string column] { get => ""; set { } }
    public override void First() { }
    public sealed override string Describe(int depth) => "";
    public new virtual void Replaced() { }
    public override TOut? Convert<TOut>(int key) where TOut : class => null;
    public T Map<T>(T x) => x;
    public static int Rank() => 2;
}

[StructLayout(LayoutKind.Explicit, Size = 32, Pack = 4)]
struct Packet : IComparable<Packet>
{
    [FieldOffset(8), MarshalAs(UnmanagedType.ByValTStr, SizeConst = 4)] public string Name;
    [FieldOffset(0), NonSerialized] public volatile int Id;
    public override string ToString() => "";
    public void Plain() { }
    public int CompareTo(Packet other) => 0;
}

unsafe class Signatures
{
    public delegate* unmanaged[Cdecl]<int, ref long, void> Native;
    public delegate*<in int, List<delegate*<int>[]>, out string, void> Managed;
    public void Open<T>(delegate*<T>[] pointers) { }
    public int Init { get; init; }
    public List<string?>? Names;
    public (string, Dictionary<int, object?>?)[] Pairs = [];
    public virtual ref readonly int Refs(in int a, out string? b, ref int[,] c, int** d, params int[] e) => throw null!;
    public void Defaults(int a = -1, string b = "é", string c = "", object? d = null, Color e = Color.Green, double f = 0.5, decimal g = 1.5m,
        int? h = 3, DateTime i = default, char j = 'x', bool k = true, ulong l = ulong.MaxValue) { }
    [DllImport("libc", EntryPoint = "getpid", SetLastError = true, CharSet = CharSet.Unicode)]
    [return: MarshalAs(UnmanagedType.I4)]
    public static extern int Pid([In, Out, MarshalAs(UnmanagedType.LPArray, ArraySubType = UnmanagedType.U1, SizeParamIndex = 1)] byte[] a, int n);
    [Broken(true)] public int Body(string text)
    {
        try { fixed (char* p = text) return *p + "literal".Length + new List<Color>().Count + Base<long>.Count; }
        catch (FormatException) { return 1; }
        catch (Exception e) when (e.HResult == 2) { return 2; }
        finally { GC.KeepAlive(text); }
    }
    [Broken(false, Value = 1)] public void Setter() { }
}

class Constrained<[Note("T")] TClass, TStruct, TNew, TOrdered, TSub>
    where TClass : class where TStruct : struct where TNew : new() where TOrdered : IComparable<TOrdered> where TSub : Exception, TClass
{
    public static void Method<TItem>(TItem item) where TItem : IEnumerable<TStruct> { }
}

class Empty<T>;

class Settings
{
    [Category("Look"), DefaultValue(Color.Red), Description("Of the frame")] public Color Color { get; set; } = Color.Red;
    [ReadOnly(true), DisplayName("Id")] public Guid Identity { get; set; }
    [Browsable(false)] public int? Limit { get; set; }
}

static class Program
{
    const BindingFlags All = BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.Instance | BindingFlags.Static;

    public static string Text(object? value) => value switch
    {
        null => "null",
        string text => text,
        Type type => type.ToString(),
        MemberInfo member => $"{member.DeclaringType?.Name}::{member}",
        IEnumerable items => "[" + string.Join(", ", items.Cast<object>().Select(Text)) + "]",
        _ => value.ToString()!,
    };

    static void Show(Func<object?> query, [CallerArgumentExpression(nameof(query))] string source = "")
    {
        Console.Write(source[6..].Split('\n')[0] + ": ");
        try { Console.WriteLine(Text(query())); }
        catch (Exception e) { Console.WriteLine($"{e.GetType().Name}: {e.Message} <- {e.InnerException?.GetType().Name} {e.InnerException?.Message}"); }
    }

    static void Main()
    {
        Listing();
        Overriding();
        Generics();
        Parameters();
        Attributes();
        Tokens();
        Descriptors();
    }

    static void Listing()
    {
        Type[] types = [typeof(Derived), typeof(Base<>), typeof(Base<string>), typeof(IShape), typeof(Packet), typeof(Color), typeof(Action<int>), typeof(int?)];
        foreach (Type type in types)
        {
            Console.WriteLine($"== {type} {Text(type.GetInterfaces())}");
            foreach (MemberInfo member in type.GetMembers(All | BindingFlags.FlattenHierarchy).Where(member => member.DeclaringType != typeof(Enum)))
                Console.WriteLine($"  {member.MemberType} {Text(member)} {(member as MethodBase)?.Attributes}{(member as FieldInfo)?.Attributes}");
        }
        foreach (Type type in new[] { typeof(int[]), typeof(string[][]), typeof(long[,]), typeof(int*), typeof(int).MakeByRefType() })
            Show(() => new object[] { type.GetMembers(All | BindingFlags.DeclaredOnly), type.GetInterfaces() });
        Show(() => typeof(List<int>).GetInterfaces());
        Show(() => typeof(Derived).GetMember("s*", All | BindingFlags.IgnoreCase));
        Show(() => typeof(Derived).GetMethod("DESCRIBE", All | BindingFlags.IgnoreCase));
        Show(() => typeof(Derived).GetProperty("Hidden"));
        Show(() => typeof(Derived).GetProperty("Same"));
        Show(() => typeof(Derived).GetDefaultMembers());
        Show(() => typeof(Derived).GetInterface("iplain", true));
        Show(() => typeof(Base<>).GetNestedType("Nested`1")!.GetGenericArguments());
        Show(() => typeof(Color).GetFields().Select(field => field.IsLiteral ? field.GetRawConstantValue() : field.FieldType));
        Show(() => new object[] { typeof(Derived).GUID, typeof(Packet).GUID == typeof(Packet).GUID, typeof(Packet).GUID == typeof(Color).GUID });
        Show(() => typeof(Packet).StructLayoutAttribute is { } layout ? (layout.Value, layout.Size, layout.Pack, layout.CharSet) : null);
    }

    static void Overriding()
    {
        foreach (MethodInfo method in typeof(Derived).GetMethods().Where(method => method.IsVirtual))
            Show(() => new[] { method, method.GetBaseDefinition() });
        foreach (PropertyInfo property in typeof(Derived).GetProperties())
            Show(() => property.GetAccessors(true));
        Show(() => typeof(Derived).GetEvents().Select(e => new MemberInfo?[] { e.EventHandlerType, e.AddMethod, e.RemoveMethod }));
        (Type, Type)[] pairs =
        [
            (typeof(Derived), typeof(IShape)), (typeof(Derived), typeof(IPlain)), (typeof(Base<>), typeof(IPlain)), (typeof(Packet), typeof(IComparable<Packet>)),
            (typeof(int[]), typeof(IEnumerable)), (typeof(int[]), typeof(IList<int>)), (typeof(Packet), typeof(IPlain)), (typeof(IList), typeof(IEnumerable)),
            (typeof(Derived), typeof(object)),
        ];
        foreach (var (type, contract) in pairs)
            Show(() => type.GetInterfaceMap(contract) is var map ? new[] { map.InterfaceMethods, map.TargetMethods } : null);
        MethodInfo first = typeof(Base<int>).GetMethod("Replaced")!, open = typeof(Base<>).GetMethod("Replaced")!;
        Show(() => (first.HasSameMetadataDefinitionAs(open), first == open, first.MetadataToken == open.MetadataToken));
        Show(() => MethodBase.GetMethodFromHandle(open.MethodHandle, typeof(Base<Guid>).TypeHandle)!.DeclaringType);
        Show(() => MethodBase.GetMethodFromHandle(first.MethodHandle));
        Show(() => typeof(Base<Guid>).GetMemberWithSameMetadataDefinitionAs(typeof(Base<>).GetField("Key")!));
        Show(() => FieldInfo.GetFieldFromHandle(typeof(Packet).GetField("Id")!.FieldHandle) == typeof(Packet).GetField("Id"));
    }

    static void Generics()
    {
        Type generic = typeof(Constrained<,,,,>);
        MethodInfo method = generic.GetMethod("Method")!;
        foreach (Type p in generic.GetGenericArguments().Concat(method.GetGenericArguments()))
        {
            Show(() => new object?[] { p, p.GenericParameterPosition, p.GenericParameterAttributes, p.GetGenericParameterConstraints(), p.BaseType, p.GetInterfaces() });
            Show(() => new object?[] { p.DeclaringType, p.DeclaringMethod, p.FullName, p.Namespace, p.IsValueType, p.IsClass, p.MetadataToken >> 24, p.GetCustomAttributes(false).OfType<NoteAttribute>() });
            Show(() => new[] { typeof(object), typeof(ValueType), typeof(Exception), typeof(IEnumerable), generic.GetGenericArguments()[0] }.Select(to => to.IsAssignableFrom(p)));
            Show(() => (typeof(object[]).IsAssignableFrom(p.MakeArrayType()), p.GetMethods().Length, typeof(List<>).MakeGenericType(p)));
        }
        Type[] good = [typeof(object), typeof(Color), typeof(Derived), typeof(Packet), typeof(FormatException)];
        Show(() => generic.MakeGenericType(good));
        foreach (var (position, bad) in new[] { (0, typeof(int)), (1, typeof(int?)), (2, typeof(string)), (2, typeof(Base<int>)), (3, typeof(Derived)), (4, typeof(string)) })
            Show(() => generic.MakeGenericType([.. good[..position], bad, .. good[(position + 1)..]]));
        Show(() => typeof(Empty<>).MakeGenericType(typeof(Span<int>)));
        Show(() => typeof(Action<>).MakeGenericType(typeof(Span<int>)));
        Show(() => typeof(List<>).MakeGenericType(typeof(void)));
        Show(() => typeof(Nullable<>).MakeGenericType(generic.GetGenericArguments()[1]).FullName);
        Show(() => typeof(List<>).MakeGenericType(typeof(List<>).GetGenericArguments()) == typeof(List<>));
        Show(() => typeof(List<>).MakeGenericType(typeof(int)) == typeof(List<int>));
        MethodInfo closed = generic.MakeGenericType(good).GetMethod("Method")!;
        Show(() => closed.MakeGenericMethod(typeof(List<Color>)));
        Show(() => closed.MakeGenericMethod(typeof(List<int>)));
        Show(() => closed.MakeGenericMethod(typeof(Color[])) is var made ? (made.GetGenericMethodDefinition() == closed, made.IsConstructedGenericMethod, made.ContainsGenericParameters) : default);
        Show(() => new object[] { closed.IsGenericMethodDefinition, closed.ContainsGenericParameters, closed.GetGenericArguments()[0].GetGenericParameterConstraints() });
        Show(() => typeof(Enumerable).GetMethod("Contains", 1, [typeof(IEnumerable<>).MakeGenericType(Type.MakeGenericMethodParameter(0)), Type.MakeGenericMethodParameter(0)]));
    }

    static void Parameters()
    {
        foreach (string name in new[] { "Refs", "Defaults", "Pid", "set_Init" })
        {
            MethodInfo method = typeof(Signatures).GetMethod(name)!;
            Show(() => (method, method.CallingConvention, method.MethodImplementationFlags));
            foreach (ParameterInfo p in method.GetParameters().Prepend(method.ReturnParameter))
                Show(() => new[] { p, p.Position, p.Attributes, p.HasDefaultValue, p.DefaultValue, p.GetRequiredCustomModifiers(), p.GetOptionalCustomModifiers(), p.CustomAttributes });
        }
        Show(() => typeof(Packet).GetField("Id")!.GetRequiredCustomModifiers());
        foreach (string name in new[] { "Native", "Managed" })
        {
            FieldInfo field = typeof(Signatures).GetField(name)!;
            Type plain = field.FieldType, modified = field.GetModifiedFieldType();
            Show(() => new object[] { plain, plain.IsUnmanagedFunctionPointer, plain.GetFunctionPointerReturnType(), plain.GetFunctionPointerParameterTypes() });
            Show(() => new object[] { modified.GetFunctionPointerCallingConventions(), modified.GetFunctionPointerParameterTypes().Select(p => p.GetRequiredCustomModifiers()) });
        }
        Show(() => typeof(Signatures).GetMethod("Open")!.GetParameters()[0].ParameterType.ContainsGenericParameters);
        static string Nullability(NullabilityInfo info) =>
            $"{info.Type.Name}:{info.ReadState}{Text(info.GenericTypeArguments.Append(info.ElementType).OfType<NullabilityInfo>().Select(Nullability))}";
        var context = new NullabilityInfoContext();
        Show(() => new[] { "Names", "Pairs" }.Select(name => Nullability(context.Create(typeof(Signatures).GetField(name)!))));
        Show(() => typeof(Signatures).GetMethod("Refs")!.GetParameters().Select(p => Nullability(context.Create(p))));
        Show(() => Nullability(context.Create(typeof(Base<string>).GetProperty("Hidden")!)));
    }

    static void Attributes()
    {
        static IEnumerable Ours(IEnumerable<object> all) => all.Where(a => a.GetType().Namespace != typeof(RuntimeHelpers).Namespace);
        Show(() => Ours(typeof(Derived).GetCustomAttributes(true)));
        Show(() => typeof(Derived).CustomAttributes);
        Show(() => (typeof(Derived).IsDefined(typeof(LocalAttribute), true), typeof(Base<int>).IsDefined(typeof(LocalAttribute)), typeof(Derived).IsDefined(typeof(TypedAttribute<>))));
        Show(() => typeof(Derived).GetCustomAttribute<NoteAttribute>());
        Show(() => typeof(Derived).GetCustomAttributes(typeof(SingleAttribute), true).GetType());
        Show(() => Ours(typeof(Derived).GetMethod("First")!.GetCustomAttributes(true)));
        Show(() => Ours(Attribute.GetCustomAttributes(typeof(Derived).GetProperty("Size")!, true)));
        Show(() => Ours(Attribute.GetCustomAttributes(typeof(Derived).GetMethod("Describe")!.GetParameters()[0], true)));
        Show(() => new[] { typeof(Derived).Assembly.GetCustomAttribute<NoteAttribute>(), typeof(Derived).Module.GetCustomAttribute<NoteAttribute>() });
        Show(() => typeof(Packet).GetFields().Select(field => field.CustomAttributes));
        Show(() => typeof(Signatures).GetMethod("Pid")!.CustomAttributes);
        Show(() => typeof(Signatures).GetMethod("Body")!.GetCustomAttributes(false));
        Show(() => typeof(Signatures).GetMethod("Setter")!.GetCustomAttributes(false));
        Show(() => typeof(LocalAttribute).GetCustomAttribute<AttributeUsageAttribute>() is { } usage ? (usage.ValidOn, usage.Inherited, usage.AllowMultiple) : null);
        Show(() => (typeof(BindingFlags).IsDefined(typeof(FlagsAttribute)), new SingleAttribute(1).Equals(new SingleAttribute(1)), new SingleAttribute(1).Equals(new SingleAttribute(2))));
    }

    static void Tokens()
    {
        Module module = typeof(Derived).Module;
        MethodInfo method = typeof(Signatures).GetMethod("Body")!;
        MethodBody body = method.GetMethodBody()!;
        Show(() => new object[] { body.MaxStackSize, body.InitLocals, body.LocalVariables, body.ExceptionHandlingClauses, module.ResolveSignature(body.LocalSignatureMetadataToken) });
        byte[] code = body.GetILAsByteArray()!;
        for (int i = 0; i + 5 <= code.Length; i++)
        {
            int token = BitConverter.ToInt32(code, i + 1);
            // ldstr; then call, callvirt, newobj and ldsfld.
            if ((code[i], token >> 24) is (0x72, 0x70))
                Show(() => module.ResolveString(token));
            else if ((code[i], token >> 24) is (0x28 or 0x6F or 0x73 or 0x7E, 0x0A))
                Show(() => module.ResolveMember(token));
        }
        Show(() => typeof(IPlain).GetMethod("First")!.GetMethodBody());
        Show(() => new MemberInfo?[] { module.ResolveType(typeof(Base<int>).MetadataToken), module.ResolveMethod(method.MetadataToken), module.ResolveField(typeof(Color).GetField("Red")!.MetadataToken) });
        Show(() => Record(() => module.ResolveType(0x02FF_FFFF)));
        Show(() => Record(() => module.ResolveMethod(typeof(Derived).MetadataToken)));
    }

    static Type? Record(Action action)
    {
        try { action(); return null; }
        catch (Exception e) { return e.GetType(); }
    }

    static void Descriptors()
    {
        var settings = new Settings();
        foreach (PropertyDescriptor p in TypeDescriptor.GetProperties(settings))
            Show(() => new[] { p.DisplayName, p.Category, p.Description, p.IsReadOnly, p.IsBrowsable, p.Converter, p.GetValue(settings), p.ShouldSerializeValue(settings) });
        PropertyDescriptor color = TypeDescriptor.GetProperties(settings)["Color"]!;
        color.SetValue(settings, color.Converter.ConvertFromInvariantString("Blue"));
        Show(() => (settings.Color, color.CanResetValue(settings), TypeDescriptor.GetConverter(typeof(TimeSpan?)).ConvertFromInvariantString("1:02")));
    }
}
