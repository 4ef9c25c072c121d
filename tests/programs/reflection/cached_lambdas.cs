// The delegates that C# caches are one object each, whichever compiler made the code that asks, and reflect like any other.
// also: run-time
using System;
using System.Linq;
using System.Linq.Expressions;
using System.Runtime.CompilerServices;

public static class CachedLambdas
{
    public static Func<int, int> Lambda() => number => number + 1;
    public static Func<string, int> Group() => int.Parse;
    public static Func<T, string> Generic<T>() => item => typeof(T).Name + item;

    static bool IsSameAtRunTime(Expression<Func<Delegate>> call, Delegate first)
    {
        // Often enough for the run-time compiler to inline the call.
        Func<Delegate> compiled = call.Compile();
        return Enumerable.Range(0, 5000).All(_ => ReferenceEquals(compiled(), first));
    }

    static void Main()
    {
        Console.WriteLine($"{Lambda()(1)} {Group()("7")} {Generic<int>()(1)} {Generic<string>()("s")}");
        Console.WriteLine($"{IsSameAtRunTime(() => Lambda(), Lambda())} {IsSameAtRunTime(() => Group(), Group())}");
        Console.WriteLine($"{IsSameAtRunTime(() => Generic<string>(), Generic<string>())} {ReferenceEquals(Generic<string>(), Generic<object>())}");
        foreach (Delegate each in new Delegate[] { Lambda(), Group(), Generic<long>() })
        {
            Console.WriteLine($"{each.Method.Name} {each.Target?.GetType().Name} {each.Equals(each.Clone())}");
            GC.Collect();
            Console.WriteLine($"{each.Method.ReturnType} {Delegate.Combine(each, each).GetInvocationList().Length}");
        }
        Console.WriteLine(Group().Equals(new Func<string, int>(int.Parse)));
        var table = new ConditionalWeakTable<Delegate, string> { { Lambda(), "kept" } };
        GC.Collect();
        lock (Lambda())
            Console.WriteLine(table.TryGetValue(Lambda(), out string kept) ? kept : "lost");
    }
}
