// A type spelled out beyond the depth at which generic recursion stops, and a recursion that branches four ways.
using System;

class A<T> { public string Name() => typeof(T).ToString(); }
class B<T> { }
class C<T> { }
class D<T> { }

static class Program
{
    static int Leaves<T>(int depth) =>
        depth == 0 ? 1 : Leaves<A<T>>(depth - 1) + Leaves<B<T>>(depth - 1) + Leaves<C<T>>(depth - 1) + Leaves<D<T>>(depth - 1);

    static void Main(string[] args)
    {
        Console.WriteLine(new A<B<C<D<B<C<D<B<C<D<B<C<D<B<C<int[][]>>>>>>>>>>>>>>>().Name());
        Console.WriteLine(Leaves<int>(args.Length + 4));
    }
}
