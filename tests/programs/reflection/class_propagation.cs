// Reflection passes and stores classes that the compiled code never does, so what was inferred is only a guess.
using System;
using System.Reflection;
using System.Runtime.CompilerServices;

class Cat { public virtual string Sound() => "miaow"; }
class Dog<T> : Cat { public override string Sound() => $"woof {typeof(T).Name}"; }
class Home { public readonly Cat Pet = new(); }

static class Program
{
    static Cat stray = new();
    static object? kept;

    [MethodImpl(MethodImplOptions.NoInlining)] static string Ask(Cat pet) => pet.Sound() + (pet.GetType() == typeof(Cat));
    [MethodImpl(MethodImplOptions.NoInlining)] static string AtHome(Home home) => home.Pet.Sound();
    [MethodImpl(MethodImplOptions.NoInlining)] static void Show(Cat pet, int[] toy) => (pet as Thief<int>)?.Take(toy);

    class Thief<T> : Cat { public void Take(object toy) => kept = toy; }

    static void Main()
    {
        const BindingFlags Hidden = BindingFlags.Static | BindingFlags.NonPublic;
        var dog = (Cat)Activator.CreateInstance(typeof(Dog<>).MakeGenericType(typeof(Guid)))!;
        var home = new Home();
        Console.WriteLine(Ask(new Cat()) + AtHome(home) + stray.Sound());
        typeof(Home).GetField("Pet")!.SetValue(home, dog);
        typeof(Program).GetField("stray", Hidden)!.SetValue(null, dog);
        Console.WriteLine(typeof(Program).GetMethod("Ask", Hidden)!.Invoke(null, [dog]) + AtHome(home) + stray.Sound());
        for (int round = 0; round < 2; round++)
            Show(round == 0 ? (Cat)Activator.CreateInstance(typeof(Thief<>).MakeGenericType(typeof(int)))! : dog, [round, 7]);
        Console.WriteLine(string.Join(' ', (int[])kept!));
    }
}
