// Sorts integers of every length round the thresholds, in orders that are random, nearly right, or made of few values.
using System;
using System.Collections.Generic;
using System.Numerics;

Check<int>();
Check<uint>();
Check<long>();
Check<ulong>();
Check<short>();

static void Check<T>() where T : IBinaryInteger<T>, IMinMaxValue<T>
{
    var random = new Random(1);
    T[] extremes = [T.MinValue, T.MaxValue, T.MaxValue, T.MaxValue - T.One, T.Zero];
    (string Name, Func<int, T> Key)[] orders =
    [
        ("random", _ => T.CreateTruncating(random.NextInt64(long.MinValue, long.MaxValue))),
        ("few values", _ => T.CreateTruncating(random.Next(3) - 1)),
        ("extremes", _ => extremes[random.Next(extremes.Length)]),
        ("rising", at => T.CreateTruncating(at + random.Next(20))),
        ("falling", at => T.CreateTruncating(-at)),
        ("saw", at => T.CreateTruncating(at % 7 * 1000 + at % 3)),
        ("skewed", at => T.CreateTruncating(1L << (at * 7 % 15) | (at % 4 == 0 ? 0L : at))),
    ];
    foreach (var (name, key) in orders)
    {
        long digest = 0;
        foreach (int length in (int[])[0, 1, 2, 12, 13, 15, 16, 17, 31, 32, 33, 100, 1000, 5000])
        {
            var keys = new T[length + 2];
            for (int at = 0; at < keys.Length; at++)
                keys[at] = key(at);
            var list = new List<T>(keys);
            list.Sort();
            // The keys at the ends must stay.
            Array.Sort(keys, 1, length);
            foreach (T sorted in (T[])[.. keys, .. list])
                digest = digest * 31 + long.CreateTruncating(sorted);
        }
        Console.WriteLine($"{typeof(T).Name}, {name}: {digest}");
    }
}
