// Every kind of argument that is converted for native code, Marshal's structure methods, and what is refused.
// native: peer.c
// also: stress
using System;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Intrinsics;
using System.Text;
using static Check;
using As = System.Runtime.InteropServices.UnmanagedType;

static unsafe class Program
{
    static void Main()
    {
        Scalars.Run();
        Texts.Run();
        Arrays.Run();
        Structures.Run();
        Handles.Run();
        Anything.Run();
        Copies.Run();
        Refusals.Run();
    }
}

static unsafe class Scalars
{
    [DllImport("peer", EntryPoint = "same")] static extern int FromBool(bool value);
    [DllImport("peer", EntryPoint = "same")] static extern bool ToBool(long value);
    [DllImport("peer", EntryPoint = "same")] [return: MarshalAs(As.U1)] static extern bool ToByteBool(long value);
    [DllImport("peer", EntryPoint = "same")] static extern char Narrow(char value);
    [DllImport("peer", EntryPoint = "same", CharSet = CharSet.Unicode)] static extern char Wide(char value);
    [DllImport("peer", EntryPoint = "same")] static extern sbyte Truncated(long value);
    [DllImport("peer")] static extern void copy(out bool to, in int from, int size);
    [DllImport("peer")] static extern void copy(out double to, in DateTime from, int size);
    [DllImport("peer")] static extern string hex([MarshalAs(As.LPStruct)] Guid value, int size);
    [DllImport("peer", SetLastError = true)] static extern int fail(int error);
    [DllImport("peer", PreserveSig = false)] static extern int status(uint code);
    [DllImport("peer", PreserveSig = false)] static extern string status_text();

    public static void Run()
    {
        Show("bools", $"{FromBool(Unsafe.BitCast<byte, bool>(7))} {ToBool(256)} {ToBool(1L << 32)} {ToByteBool(256)} {ToByteBool(2)}");
        Show("chars", $"{Narrow('x')} {(int)Narrow('é')} {Wide('€')} {Truncated(0x1ff)}");
        copy(out bool flag, 512, 4);
        copy(out double date, new DateTime(2001, 2, 3, 12, 0, 0), 8);
        Show("references", $"{flag} {date} {hex(new Guid("00112233-4455-6677-8899-aabbccddeeff"), 16)}");
        Show("errno", $"{fail(13)} {Marshal.GetLastPInvokeError()}");
        Show("HRESULT", $"{status(1)} {status_text()}");
        Fails("failed HRESULT", () => status(0x80070057));
        nint library = NativeLibrary.Load("peer", typeof(Scalars).Assembly, null);
        Show("calli", ((delegate* unmanaged<string, int, string>)NativeLibrary.GetExport(library, "hex"))("é", 3));
    }
}

static class Texts
{
    [DllImport("peer")] static extern string hex(string text, int size);
    [DllImport("peer", EntryPoint = "hex")] static extern string HexWide([MarshalAs(As.LPWStr)] string text, int size);
    [DllImport("peer", EntryPoint = "hex")] static extern string HexPrefixed([MarshalAs(As.BStr)] string text, int size);
    [DllImport("peer", EntryPoint = "hex", CharSet = CharSet.Auto)] static extern string HexAuto(string text, int size);
    [DllImport("peer", CharSet = CharSet.Unicode)] static extern string wide_text();
    [DllImport("peer")] static extern void exclaim(ref string text);
    [DllImport("peer", EntryPoint = "exclaim")] static extern void Produce(out string text);
    [DllImport("peer")] static extern void append(StringBuilder text);
    [DllImport("peer", EntryPoint = "append")] static extern void AppendIn([In] StringBuilder text);
    [DllImport("peer", CharSet = CharSet.Unicode)] static extern void append_wide(StringBuilder text);
    [DllImport("libc")] static extern nint strlen(string text);

    [DllImport("peer", EntryPoint = "same")]
    [return: MarshalAs(As.CustomMarshaler, MarshalTypeRef = typeof(Shouting), MarshalCookie = "back")]
    static extern string Custom([MarshalAs(As.CustomMarshaler, MarshalTypeRef = typeof(Shouting), MarshalCookie = "there")] string text);

    public static void Run()
    {
        Show("strings", $"{hex("é\ud800", 6)} {hex(null, 0)} {hex("", 1)} {HexWide("é", 4)} {HexWide(null, 0)} {HexPrefixed("ab", 6)} {HexAuto("ab", 3)}");
        Show("lengths", List(new[] { 84, 85, 86, 5000 }.Select(length => strlen(new string('€', length))).ToArray()));
        string text = "hey", produced = "ignored";
        exclaim(ref text);
        Produce(out produced);
        Show("returned", $"{text} {produced} {wide_text()}");
        StringBuilder[] builders = [new("ñ", 8), new("ñ", 8), new("ñ", 8)];
        append(builders[0]);
        AppendIn(builders[1]);
        append_wide(builders[2]);
        Show("builders", List(builders));
        Show("custom", $"{Custom("quiet")} {Custom("again")} {Custom(null) == null}");
    }

    class Shouting(string cookie) : ICustomMarshaler
    {
        public static ICustomMarshaler GetInstance(string cookie) => new Shouting(cookie);
        public nint MarshalManagedToNative(object value) => Marshal.StringToCoTaskMemUTF8(((string)value).ToUpperInvariant());
        public object MarshalNativeToManaged(nint value) => Marshal.PtrToStringUTF8(value) + cookie;
        public void CleanUpNativeData(nint value) => Show("cleaned", cookie);
        public void CleanUpManagedData(object value) => Show("discarded", cookie);
        public int GetNativeDataSize() => -1;
    }
}

static unsafe class Arrays
{
    [DllImport("peer")] static extern string hex(bool[] items, int size);
    [DllImport("peer")] static extern string hex(char[] items, int size);
    [DllImport("peer")] static extern string hex(short[,] items, int size);
    [DllImport("peer")] static extern string hex([In, Out] ArrayWithOffset items, int size);
    [DllImport("peer")] static extern void copy(int[] to, int[] from, int size);
    [DllImport("peer")] static extern void copy(Bytes[] to, byte[] from, int size);
    [DllImport("peer")] static extern void copy([Out] Flagged[] to, Flagged[] from, int size);
    [DllImport("peer")] static extern void copy([Out] char[] to, string from, int size);
    [DllImport("peer")] static extern void copy([In, Out, MarshalAs(As.LPArray, ArraySubType = As.U1)] bool[] to, byte[] from, int size);
    [DllImport("peer")] static extern string join(string[] words);
    [DllImport("peer")] static extern void replace_first([In, Out] string[] words);
    [DllImport("peer")] static extern void squares([MarshalAs(As.LPArray, SizeParamIndex = 1)] out int[] items, out int count);
    [DllImport("peer", EntryPoint = "squares")] static extern void Unsized(ref int[] items, out int count);
    [DllImport("peer", EntryPoint = "squares")] static extern void Padded([MarshalAs(As.LPArray, SizeParamIndex = 1, SizeConst = 1)] ref int[] items, out int count);

    public static void Run()
    {
        Show("arrays", $"{hex([true, false], 8)} {hex(['a', 'é'], 3)} {hex(new short[,] { { 1 }, { 2 } }, 4)} '{hex(new bool[0], 0)}' {hex((bool[])null, 0)}");
        Show("offset", hex(new ArrayWithOffset(new byte[] { 1, 2, 3 }, 1), 2));
        var (ints, structs, flagged, chars, bools) = (new int[2], new Bytes[1], new Flagged[2], new char[3], new[] { true, true, true });
        copy(ints, [4, 5], 8);
        copy(structs, [1, 2, 3], 3);
        copy(flagged, [new(false, 1, 2), new(true, 3, 4)], 32);
        copy(chars, "ok", 3);
        copy(bools, [0, 9], 2);
        Show("filled", $"{List(ints)} {List(structs)} {List(flagged)} {new string(chars, 0, 2)} {List(bools)}");
        string[] words = ["un", null, "tré"];
        replace_first(words);
        Show("words", join(words));
        int[] unsized = [9, 9], padded = [9];
        squares(out int[] items, out _);
        Unsized(ref unsized, out _);
        Padded(ref padded, out _);
        Show("allocated", $"{List(items)} {List(unsized)} {List(padded)}");
    }
}

[StructLayout(LayoutKind.Sequential)] record Point { public int X, Y; }
[StructLayout(LayoutKind.Sequential)] record Marked : Point { public bool Mark; }
[StructLayout(LayoutKind.Sequential)] record Boxed { public Person Person; }

static class Structures
{
    [DllImport("peer")] static extern string describe(Person person);
    [DllImport("peer")] static extern void promote(ref Person person);
    [DllImport("peer")] static extern void promote(Boxed person);
    [DllImport("peer", EntryPoint = "promote")] static extern void PromoteBoth([In, Out] Boxed person);
    [DllImport("peer")] static extern void copy(Point to, int[] from, int size);
    [DllImport("peer")] static extern string hex(Point point, int size);
    [DllImport("peer")] static extern void squares(out Point point, out int count);
    [DllImport("libc")] static extern Point calloc(nint count, nint size);

    public static void Run()
    {
        Person person = Person.Sample;
        Show("by value", describe(person));
        promote(ref person);
        Show("by reference", person);
        Boxed inward = new() { Person = Person.Sample }, both = new() { Person = Person.Sample };
        promote(inward);
        PromoteBoth(both);
        Show("classes", $"{inward} {both}");
        Point point = new(), derived = new Marked { X = 1, Mark = true };
        copy(point, [3, 4], 8);
        Show("derived", hex(derived, 12));
        copy(derived, [5, 6, 0], 12);
        squares(out Point made, out _);
        Show("blittable classes", $"{point} {derived} {made} {calloc(2, 4)} {hex(null, 0)}");
        Fails("short array", () => describe(person with { Pair = [1] }));
    }
}

class Safe : SafeHandle
{
    Safe() : base(-1, true) { }
    public Safe(nint value) : this() => handle = value;
    public override bool IsInvalid => handle == -1;
    public override string ToString() => $"handle {handle}";
    protected override bool ReleaseHandle() { Show("released", handle); return true; }
}

class Critical() : CriticalHandle(-1)
{
    public override bool IsInvalid => true;
    protected override bool ReleaseHandle() => true;
}

static class Handles
{
    public record struct Holder(Safe Handle);

    [DllImport("peer")] static extern Safe same(SafeHandle handle);
    [DllImport("peer")] static extern Critical same(HandleRef handle);
    [DllImport("peer")] static extern nint same(CriticalHandle handle);
    [DllImport("peer")] static extern nint same(Holder holder);
    [DllImport("peer")] static extern nint same(RuntimeTypeHandle handle);
    [DllImport("peer")] static extern nint same(RuntimeMethodHandle handle);
    [DllImport("peer")] static extern nint same(RuntimeFieldHandle handle);
    [DllImport("peer")] static extern void store(ref Safe handle, nint value);
    [DllImport("peer")] static extern void store(ref Holder holder, nint value);
    [DllImport("peer")] static extern void copy(out Safe handle, nint from, int size);
    [DllImport("peer")] static extern void store(Safe first, Safe second);

    public static void Run()
    {
        using Safe first = new(5), closed = new(6), returned = same(first);
        Safe kept = first, replaced = first;
        store(ref kept, 5);
        store(ref replaced, 7);
        copy(out Safe untouched, 0, 0);
        Show("handles", $"{returned} {kept == first} {replaced} {untouched} {same(same(new HandleRef(first, 8)))} {same(new Holder(first))}");
        RuntimeTypeHandle type = typeof(Safe).TypeHandle;
        Show("runtime handles", $"{same(type) == type.Value} {same(default(RuntimeMethodHandle))} {same(default(RuntimeFieldHandle))}");
        replaced.Dispose();
        closed.Dispose();
        Fails("closed", () => store(first, closed));
        Fails("null", () => same((SafeHandle)null));
        Fails("changed field", () => { Holder holder = new(first); store(ref holder, 9); });
    }
}

static class Anything
{
    [DllImport("peer")] static extern string hex([MarshalAs(As.AsAny)] object value, int size);
    [DllImport("peer", EntryPoint = "hex", CharSet = CharSet.Unicode)] static extern nint HexWide([MarshalAs(As.AsAny)] object value, int size);
    [DllImport("peer")] static extern void copy([MarshalAs(As.AsAny)] object to, byte[] from, int size);
    [DllImport("peer", EntryPoint = "copy")] static extern void CopyOut([Out, MarshalAs(As.AsAny)] object to, byte[] from, int size);
    [DllImport("peer", EntryPoint = "copy", CharSet = CharSet.Unicode)] static extern void CopyWide([In, Out, MarshalAs(As.AsAny)] object to, byte[] from, int size);
    [DllImport("peer")] static extern void same([MarshalAs(As.AsAny)] ref object value);
    [DllImport("peer")] static extern void same([MarshalAs(As.AsAny)] Point value);

    public static void Run()
    {
        object[] values = [null, "né!", new StringBuilder("né!"), new[] { 'n', 'é', '!' }, new[] { true }, new short[] { 1, 2 }, 7, new Point { X = 8 }, new Flagged(true, 0, 0)];
        Show("any", List(Array.ConvertAll(values, value => $"{hex(value, value == null ? 0 : 4)} {Marshal.PtrToStringUTF8(HexWide(value, value == null ? 0 : 4))}")));
        foreach (var fill in new Action<object, byte[], int>[] { copy, CopyOut, CopyWide })
        {
            var (shorts, chars, text, point) = (new short[] { 1, 2, 3 }, new[] { 'a', 'b' }, new StringBuilder("old"), new Point());
            Array.ForEach<object>([shorts, chars, text, point], target => fill(target, [65, 66, 0, 0], 4));
            Show("any filled", $"{List(shorts)} {(int)chars[0]} {text} {point.X}");
        }
        Show("any handle", hex(new Handles.Holder(new Safe(-1)), 8));
        Fails("any without layout", () => hex(new object(), 0));
        Fails("any strings", () => hex(new string[1], 0));
        Fails("any by reference", () => same(ref values[0]));
        Fails("any class", () => same(new Point()));
    }
}

static unsafe class Copies
{
    [StructLayout(LayoutKind.Sequential, CharSet = CharSet.Unicode, Pack = 2)]
    record struct Mixed(byte Tag, decimal Price, DateTime When, char Initial, Point Inline, [field: MarshalAs(As.ByValTStr, SizeConst = 3)] string Text, int? Maybe);

    [StructLayout(LayoutKind.Explicit, Size = 21)]
    struct Sparse { [FieldOffset(8)] public string Text; [FieldOffset(1)] public bool Flag; }

    [InlineArray(3)] struct Flags { bool flag; }
    struct Nested { public Flags Flags; [MarshalAs(As.ByValArray, SizeConst = 2)] public Flagged[] Items; public fixed char Text[3]; }
    struct Empty;
    [StructLayout(LayoutKind.Sequential)] class Node { public Node Next; }
    [StructLayout(LayoutKind.Sequential)] record Positional(int X);

    public static void Run()
    {
        Type[] types = [typeof(bool), typeof(char), typeof(int*), typeof(void), typeof(Guid), typeof(Empty), typeof(Marked), typeof(Sparse), typeof(Nested)];
        Show("sizes", $"{List(types.Select(Marshal.SizeOf).ToArray())} {Marshal.SizeOf<Person>()} {Marshal.SizeOf(new Mixed())} {Marshal.SizeOf<Point>(new Marked())} {Marshal.SizeOf(new Pair<bool>())}");
        Show("offsets", $"{Marshal.OffsetOf<Person>("Inner")} {Marshal.OffsetOf<Marked>("Y")} {Marshal.OffsetOf(typeof(Nested), "Text")}");
        nint memory = (nint)NativeMemory.AllocZeroed(256);
        Marshal.StructureToPtr(new Mixed(1, 2.5m, new(2020, 1, 2), 'é', new() { Y = 3 }, "long", 4), memory, false);
        Show("bytes", Convert.ToHexString(new Span<byte>((void*)memory, Marshal.SizeOf<Mixed>())));
        Show("generic", Marshal.PtrToStructure<Mixed>(memory));
        Marshal.StructureToPtr((object)Person.Sample, memory, false);
        Marshal.StructureToPtr(Person.Sample with { Name = "Al", Pair = null }, memory, true);
        Boxed existing = new();
        Marshal.PtrToStructure(memory, existing);
        Show("objects", $"{Marshal.PtrToStructure(memory, typeof(Person))} {existing} {Marshal.PtrToStructure<Boxed>(0) == null}");
        Marshal.DestroyStructure(memory, typeof(Person));
        Show("destroyed", *(nint*)memory == 0);
        Nested nested = new() { Items = [default, new(true, 1, 2)] };
        nested.Flags[2] = true;
        Marshal.StructureToPtr(nested, memory, false);
        nested = Marshal.PtrToStructure<Nested>(memory);
        Marshal.DestroyStructure<Nested>(memory);
        Show("nested", $"{nested.Flags[1]} {nested.Flags[2]} {List(nested.Items)}");
        Fails("no layout", () => Marshal.SizeOf(typeof(StringBuilder)));
        Fails("recursive", () => Marshal.SizeOf<Node>());
        Fails("no constructor", () => Marshal.PtrToStructure<Positional>(memory));
        Fails("enum", () => Marshal.SizeOf<DayOfWeek>());
        Fails("generic type", () => Marshal.SizeOf<Pair<int>>());
        Fails("no field", () => Marshal.OffsetOf<Person>("Age"));
        Fails("no structure", () => Marshal.StructureToPtr("text", memory, false));
        Fails("boxed", () => Marshal.PtrToStructure(memory, (object)new Empty()));
    }
}

static class Refusals
{
    struct WithArray { public int[] Items; }

    [DllImport("peer")] static extern void same(object value);
    [DllImport("peer")] static extern void same(int first, [MarshalAs(As.I8)] int value);
    [DllImport("peer")] static extern void same(Func<int> value);
    [DllImport("peer")] static extern void same(Pair<bool> value);
    [DllImport("peer")] static extern void same(Vector128<int> value);
    [DllImport("peer")] static extern void same(Int128 value);
    [DllImport("peer")] static extern void same(DateTimeOffset value);
    [DllImport("peer")] static extern void same(WithArray value);
    [DllImport("peer")] static extern void same(int[][] value);
    [DllImport("peer")] static extern void same(Point[] value);
    [DllImport("peer")] static extern void same(out SafeHandle value);
    [DllImport("peer")] static extern int[] same();

    public static void Run()
    {
        Action[] calls =
        [
            () => same(new object()), () => same(1, 2), () => same(() => 1), () => same(new Pair<bool>()), () => same(Vector128<int>.Zero),
            () => same(Int128.One), () => same(DateTimeOffset.UnixEpoch), () => same(new WithArray()), () => same(new int[0][]),
            () => same(new Point[0]), () => same(out _), () => same(), () => Marshal.SizeOf<WithArray>(),
        ];
        Array.ForEach(calls, call => Fails("refused", call));
    }
}
