// A field that is written through a view of its object can have classes that no store to it shows.
using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

class Cat { public virtual string Sound() => "miaow"; }
class Dog : Cat { public override string Sound() => "woof"; }
class Home { public Cat Pet = new(); }
class Kennel { public Cat Pet = new Dog(); }

[StructLayout(LayoutKind.Explicit)]
class Shared
{
    [FieldOffset(0)] public Cat First = new();
    [FieldOffset(0)] public Cat? Second;
}

static class Program
{
    [MethodImpl(MethodImplOptions.NoInlining)] static string Ask(Home home) => home.Pet.Sound();
    [MethodImpl(MethodImplOptions.NoInlining)] static string Ask(Shared shared) => shared.First.Sound();

    static void Main()
    {
        var home = new Home();
        Console.WriteLine(Ask(home));
        Unsafe.As<Kennel>(home).Pet = new Dog();
        Console.WriteLine(Ask(home) + Ask(Unsafe.As<Home>(new Kennel())));
        Console.WriteLine(Ask(new Shared()) + Ask(new Shared { Second = new Dog() }));
    }
}
