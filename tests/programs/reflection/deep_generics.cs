// A type spelled out beyond the depth at which generic recursion stops, and recursions that stay within it or pass it.
using System;

class A<T> { public string Name() => typeof(T).ToString(); }
class B<T> { }
class C<T> { }
class D<T> { }
record struct Wrap<T>(T Inner);

static class Program
{
    static int Leaves<T>(int depth) =>
        depth == 0 ? 1 : Leaves<A<T>>(depth - 1) + Leaves<B<T>>(depth - 1) + Leaves<C<T>>(depth - 1) + Leaves<D<T>>(depth - 1);

    static string GrowClass<T>(int depth) => depth == 0 ? typeof(T).ToString() : GrowClass<B<T>>(depth - 1);
    static string GrowStruct<T>(T value, int depth) => depth == 0 ? $"{value}" : GrowStruct(new Wrap<T>(value), depth - 1);

    static void Main(string[] args)
    {
        Console.WriteLine(new A<B<C<D<B<C<D<B<C<D<B<C<D<B<C<int[][]>>>>>>>>>>>>>>>().Name());
        Console.WriteLine(Leaves<int>(args.Length + 4));
        Console.WriteLine($"{GrowClass<int>(2)} {GrowClass<string>(args.Length + 20)}");
        Console.WriteLine($"{GrowStruct((byte)1, 2)} {GrowStruct("s", args.Length + 20)}");
    }
}
