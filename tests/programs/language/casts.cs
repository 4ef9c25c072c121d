// Variance, the array rules, unboxing and array stores, tried on every pair of a set of values and types.
// also: stress
using System;
using System.Collections;
using System.Collections.Generic;

object[] values =
[
    1, 1u, Shade.Dark, "text", new Derived(), new int[1], new uint[1], new Shade[1], new bool[1], new byte[1], new string[1],
    new int[1, 1], new string[1, 1], new int[1][], new int?[1], new List<string>(), new List<int>(), new List<int[]>(),
    new Func<string>(() => ""), new Func<int>(() => 0), new Action<object>(_ => { }), new Cycle(),
];

Test<object[]>(); Test<int[]>(); Test<uint[]>(); Test<Shade[]>(); Test<sbyte[]>(); Test<uint[][]>(); Test<Array[]>();
Test<object[,]>(); Test<uint[,]>(); Test<IList>(); Test<IList<object>>(); Test<IList<uint>>(); Test<IReadOnlyList<IComparable>>();
Test<IEnumerable<object>>(); Test<IEnumerable<uint>>(); Test<IEnumerable<uint[]>>(); Test<Func<object>>(); Test<Action<string>>();
Test<IComparable<int>>(); Test<ValueType>(); Test<Enum>(); Test<Base>(); Test<int?>(); Test<Shade?>(); Test<ISink<Cycle>>();

Try(() => (int)values[2]);
Try(() => (Shade)values[0]);
Try(() => (int)values[1]);
Try(() => (int?)values[2]);
Try(() => (int?)values[0]);
Try(() => (int)Nothing());
Try(() => (string)values[15]);
Try(() => (IList<Base>)values[11]);
Try(() => (Base)(object)new Outer<int>.Inner<string>[0]);
Try(() => ((object[])values[10])[0] = 1);
Try(() => ((object[,])values[12])[0, 0] = 1);
Try(() => ((new Base[1])[0] = new Derived()).GetType());

void Test<T>()
{
    Console.Write(typeof(T) + ":");
    foreach (object value in values)
    {
        if (value is T != typeof(T).IsInstanceOfType(value) || value is T != typeof(T).IsAssignableFrom(value.GetType()))
            Console.Write(" reflection disagrees on");
        else if (value is not T)
            continue;
        Console.Write(" " + value.GetType().Name);
    }
    Console.WriteLine();
}

static object Nothing() => null;

static void Try(Func<object> action)
{
    try { Console.WriteLine(action()); }
    catch (Exception e) { Console.WriteLine(e.GetType().Name + ": " + e.Message); }
}

enum Shade { Light, Dark }
class Base;
class Derived : Base;
interface ISink<in T>;
class Cycle : ISink<ISink<Cycle>>;
class Outer<T> { public class Inner<U>; }
