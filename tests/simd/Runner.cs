// Runs each generated case on seeded inputs, and prints a hash of what it gave, stored or threw.
// With a case's name as the variable SIMD_TRACE, it also prints that case's inputs and results.
using System;

enum Lane { Int8, Int16, Int32, Int64, Single, Double }

static unsafe class Runner
{
    // One for each value of an immediate.
    const int Rounds = 256;
    // Room for the widest vector on either side of the address that a case is given.
    const int MemorySize = 192, Widest = 64;

    static readonly double[] EdgeFloats =
    [
        0.0, -0.0, 1, -1, 0.5, -0.5, 1.5, 2.5, -2.5, double.NaN, double.PositiveInfinity, double.NegativeInfinity,
        float.Epsilon, double.Epsilon, float.MaxValue, double.MaxValue, float.MinValue, 2147483648.0, -2147483648.0,
        2147483520.0, 2147483647.5, 4294967296.0, 9223372036854775808.0, -9223372036854775808.0, 18446744073709551616.0,
    ];

    static readonly string Traced = Environment.GetEnvironmentVariable("SIMD_TRACE");
    static readonly byte* memory = (byte*)System.Runtime.InteropServices.NativeMemory.AlignedAlloc(MemorySize, Widest);
    static readonly ulong[] previous = new ulong[MemorySize];
    static ulong seed, hash;
    static Lane? memoryLane;
    static bool tracing;

    public static int Round;

    public static void Run(string name, delegate*<void> test)
    {
        (seed, hash, tracing) = (0, 0, name == Traced);
        foreach (var letter in name) seed = seed * 31 + letter;
        Array.Clear(previous);
        var failures = 0;
        // Throwing is slow, and some cases do little else.
        for (Round = 0; Round < Rounds && failures < 40; Round++)
        {
            memoryLane = null;
            try { test(); }
            catch (Exception exception) when (exception is ArithmeticException or ArgumentOutOfRangeException)
            {
                failures++;
                foreach (var letter in exception.GetType().Name) Mix(letter);
                if (tracing) Console.WriteLine($"  threw {exception.GetType().Name}");
            }
            catch (InvalidProgramException)
            {
                Console.WriteLine(name + " refused");
                return;
            }
            if (memoryLane is { } lane) Record(memory, MemorySize, lane);
        }
        Console.WriteLine(name + " " + hash.ToString("x16"));
    }

    public static T Any<T>(Lane lane) where T : unmanaged
    {
        T value = default;
        Fill((byte*)&value, sizeof(T), lane);
        return value;
    }

    public static T Between<T>(Lane lane, int lowest, int limit) where T : unmanaged
    {
        T value = default;
        for (var index = 0; index < sizeof(T) / SizeOf(lane); index++)
            Write((byte*)&value, index, lane, Encode(lowest + (long)(Next() % (ulong)(limit - lowest)), lane));
        return value;
    }

    public static T* Memory<T>(Lane lane) where T : unmanaged
    {
        memoryLane = lane;
        Fill(memory, MemorySize, lane);
        return (T*)(memory + Widest);
    }

    public static TLane First<T, TLane>(T value) where T : unmanaged where TLane : unmanaged => *(TLane*)&value;

    public static void Record<T>(T value, Lane lane) where T : unmanaged => Record((byte*)&value, sizeof(T), lane);

    static void Record(byte* bytes, int size, Lane lane)
    {
        for (var index = 0; index < size / SizeOf(lane); index++)
        {
            // Which operand's payload a NaN carries depends on the order that a compiler gives them.
            var isNaN = lane == Lane.Single && float.IsNaN(((float*)bytes)[index])
                || lane == Lane.Double && double.IsNaN(((double*)bytes)[index]);
            Mix(isNaN ? ulong.MaxValue : Read(bytes, index, lane));
        }
        Trace("out", bytes, size, lane);
    }

    // Some vectors are all of one kind of lane, since tests of every lane would otherwise never hold.
    static void Fill(byte* bytes, int size, Lane lane)
    {
        var style = Next() % 12;
        for (var index = 0; index < size / SizeOf(lane); index++)
        {
            var random = Next();
            previous[index] = (style < 7 ? style : (random >> 40) % 7) switch
            {
                0 => previous[index],
                1 => Encode((long)(random % 72) - 2, lane),
                2 => index == 0 ? Encode((long)(random % 40), lane) : 0,
                3 => Edge(random, lane),
                4 when lane >= Lane.Single => Encode((int)random / 1024.0, lane),
                5 => Encode((long)(random % (ulong)(size / SizeOf(lane))), lane),
                _ => random,
            };
            Write(bytes, index, lane, previous[index]);
        }
        Trace("in ", bytes, size, lane);
    }

    // For integers: next to zero, to a limit of the lane, or to one of half its width.
    static ulong Edge(ulong random, Lane lane)
    {
        if (lane >= Lane.Single) return Encode(EdgeFloats[random % (ulong)EdgeFloats.Length], lane);
        var bits = SizeOf(lane) * 8;
        var near = (random % 5) switch { 0 => 0, 1 => 1L << bits - 1, 2 => 1L << bits / 2, 3 => 1L << bits / 2 - 1, _ => -1L << bits / 2 - 1 };
        return (ulong)(near + (long)(random / 5 % 3) - 1);
    }

    static ulong Encode(double number, Lane lane) => lane switch
    {
        Lane.Single => BitConverter.SingleToUInt32Bits((float)number),
        Lane.Double => BitConverter.DoubleToUInt64Bits(number),
        _ => (ulong)(long)number,
    };

    static int SizeOf(Lane lane) => lane switch { Lane.Single => 4, Lane.Double => 8, _ => 1 << (int)lane };

    static ulong Read(byte* bytes, int index, Lane lane) => SizeOf(lane) switch
    {
        1 => bytes[index],
        2 => ((ushort*)bytes)[index],
        4 => ((uint*)bytes)[index],
        _ => ((ulong*)bytes)[index],
    };

    static void Write(byte* bytes, int index, Lane lane, ulong bits)
    {
        var size = SizeOf(lane);
        for (var offset = 0; offset < size; offset++) bytes[index * size + offset] = (byte)(bits >> 8 * offset);
    }

    static void Trace(string label, byte* bytes, int size, Lane lane)
    {
        if (!tracing) return;
        Console.Write($"  {Round} {label}");
        for (var index = 0; index < size / SizeOf(lane); index++) Console.Write($" {Read(bytes, index, lane):x}");
        Console.WriteLine();
    }

    static void Mix(ulong value) => hash = Scramble(hash ^ value) + 1;

    static ulong Next() => Scramble(seed += 0x9E3779B97F4A7C15);

    static ulong Scramble(ulong bits)
    {
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
        return bits ^ bits >> 31;
    }
}
