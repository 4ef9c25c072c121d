// The fixed part of every random program. It runs each method on several inputs, and prints a hash of all that the
// method computed, threw and left in memory.
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;

static unsafe partial class Program
{
    const int Rounds = 4;

    static ulong hash, seed;
    static readonly List<IStore> stores = [];
    /// <summary>The length of most arrays in this round.</summary>
    static int Length;
    /// <summary>What an index last assigned.</summary>
    static int Last;

    static void Main()
    {
        for (int method = 0; method < Seeds.Length; method++)
        {
            hash = 0;
            for (uint round = 0; round < Rounds; round++)
            {
                seed = (ulong)Seeds[method] << 8 | round;
                RunRound(method);
            }
            Console.WriteLine(hash);
        }
    }

    static void RunRound(int method)
    {
        Length = Below(16, 100) == 0 ? Below(3, 101) : 8 + Below(30, 101);
        Last = 0;
        ResetStatics();
#if COPIES
        try { Copies.Run(method); }
#else
        try { Run(method); }
#endif
        catch (Exception thrown) { Mix(thrown.HResult); }
        foreach (IStore store in stores) store.MixContents();
        MixStatics();
        Mix(Last);
        stores.Clear();
    }

    // Inputs depend on a salt and not on the order of asking, so that shrinking a method does not change them.
    static ulong Bits(int salt)
    {
        ulong bits = (seed * 1_000_003 + (uint)salt) * 0x9E3779B97F4A7C15;
        bits = (bits ^ bits >> 29) * 0xD6E8FEB86659FD93;
        return bits ^ bits >> 32;
    }

    static int Below(uint limit, int salt) => (int)(Bits(salt) % limit);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long RandomInteger(int salt) => Below(4, ~salt) switch
    {
        0 => (long)Bits(salt),
        1 => (1L << (8 << Below(4, salt)) - 1) - Below(2, salt + 7),
        _ => Below(12, salt) - 2,
    };

    [MethodImpl(MethodImplOptions.NoInlining)]
    static double RandomFloat(int salt) => Below(24, salt + 13) switch
    {
        0 => double.NaN,
        1 => double.NegativeInfinity,
        2 => -0.0,
        < 12 => RandomInteger(salt),
        _ => RandomInteger(salt) / 6.0,
    };

    static void Mix(ulong value) => hash = (hash << 23 | hash >> 41) * 0x9E3779B97F4A7C15 + value + 1;
    static void Mix(long value) => Mix((ulong)value);
    static void Mix(int value) => Mix((ulong)value);
    static void Mix(uint value) => Mix((ulong)value);
    static void Mix(short value) => Mix((ulong)value);
    static void Mix(ushort value) => Mix((ulong)value);
    static void Mix(sbyte value) => Mix((ulong)value);
    static void Mix(byte value) => Mix((ulong)value);
    static void Mix(nint value) => Mix((ulong)value);
    static void Mix(nuint value) => Mix((ulong)value);
    static void Mix(float value) => Mix((double)value);
    static void Mix(double value) => Mix(double.IsNaN(value) ? 1 : BitConverter.DoubleToInt64Bits(value));

    [MethodImpl(MethodImplOptions.NoInlining)]
    static T Same<T>(T value) => value;

    static T Constrained<TOperation, T>(ref TOperation operation, T value, ref T place)
        where TOperation : IOperation<T> => operation.Apply(value, ref place);

    interface IStore { void MixContents(); }

    /// <summary>A method's heap, for one type. Its arrays and objects may or may not be the same ones.</summary>
    sealed class Store<T> : IStore where T : struct
    {
        public static T Shared;
        public T X, Y;
        public T[] A, B;
        public readonly T[,] Grid = new T[2, Length];
        public readonly Store<T>? Other;
        public readonly IOperation<T> Interface;
        public readonly Plain<T> Class;
        public readonly Operation<T> Delegate;
        public Delaying<T> Struct;
        readonly T[] first;
        readonly delegate*<T, void> mix;

        [MethodImpl(MethodImplOptions.NoInlining)]
        public Store(delegate*<int, T> make, delegate*<T, void> mix, bool isOther = false)
        {
            this.mix = mix;
            (X, Y) = (make(isOther ? 3 : 4), make(5));
            A = first = Filled(make, isOther ? 0 : Length, 200);
            int otherLength = Below(3, 103) == 0 ? Math.Abs(Length + Below(3, 104) - 1) : Length;
            B = isOther || Below(3, 102) == 0 ? A : Filled(make, otherLength, 300);
            Other = isOther || Below(16, 105) == 0 ? null : Below(2, 106) == 0 ? this : new(make, mix, isOther: true);
            Class = Below(3, 107) switch { 0 => new Plain<T>(), 1 => new Swapping<T>(), _ => new Hiding<T>() };
            Interface = Below(3, 108) == 0 ? new Delaying<T>() : Class;
            Delegate = Below(3, 109) switch { 0 => Interface.Apply, 1 => Class.Generic, _ => (T value, ref T place) => X = value };
            if (Below(4, 110) == 0) Delegate += Struct.Apply;
            stores.Add(this);
        }

        static T[] Filled(delegate*<int, T> make, int length, int salt)
        {
            var array = new T[length];
            for (int index = 0; index < length; index++) array[index] = make(salt + index);
            return array;
        }

        public Span<T> Slice() => Below(4, 111) == 0 && Length > 0 ? A.AsSpan(1) : B;

        [MethodImpl(MethodImplOptions.NoInlining)]
        public ref T Somewhere()
        {
            int choice = Below(4, 112);
            return ref choice == 0 ? ref X : ref choice == 1 || Length < 2 ? ref Shared : ref A[choice - 2];
        }

        public void MixContents()
        {
            foreach (T value in (T[])[X, Y, Struct.Held]) mix(value);
            foreach (T[] array in (T[][])[first, A, B]) foreach (T value in array) mix(value);
            foreach (T value in Grid) mix(value);
        }
    }

    sealed class Cell<T>(T value) { public T Value = value; }

    delegate T Operation<T>(T value, ref T place);

    interface IOperation<T>
    {
        T Apply(T value, ref T place);
        T Twice(T value, ref T place) => Apply(Apply(value, ref place), ref place);
    }

    class Plain<T> : IOperation<T>
    {
        public virtual T Apply(T value, ref T place) { Mix(1); return value; }
        public virtual U Generic<U>(U value, ref U place) { Mix(2); return place; }
    }

    class Swapping<T> : Plain<T>
    {
        public override T Apply(T value, ref T place) { (value, place) = (place, value); return base.Apply(value, ref place); }
        public override U Generic<U>(U value, ref U place) => place = value;
    }

    sealed class Hiding<T> : Swapping<T>, IOperation<T>
    {
        public new T Apply(T value, ref T place) { Mix(3); return place; }
        T IOperation<T>.Twice(T value, ref T place) => place = Apply(place, ref value);
    }

    /// <summary>Gives the value of the call before, so that a copy of it does not pass for the original.</summary>
    struct Delaying<T> : IOperation<T>
    {
        public T Held;
        public T Apply(T value, ref T place) { (value, Held) = (Held, value); return value; }
    }
}
