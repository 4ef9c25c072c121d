// Each place seems to get only a Cat, but gets a Dog by some way that is easy to miss.
// also: run-time
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;

interface IAnimal { string Sound(); }
class Cat : IAnimal { public virtual string Sound() => "miaow"; }
class Dog : Cat { public override string Sound() => "woof"; }
struct Bird : IAnimal { public string Sound() => "tweet"; }

// A class for each case, so that one case's stores tell nothing of another's.
class ByRef { public Cat Pet = new(); }
class ByExchange { public Cat Pet = new(); }
class BySpan { public Cat Pet = new(); }
class ByAccessor { private Cat pet = new(); public Cat Pet => pet; }
class ByBase { public Cat Pet = new(); }
class ByDerived : ByBase { public void Adopt() => Pet = new Dog(); }
class ByClone { public Cat Pet = new(); public ByClone Copy() => (ByClone)MemberwiseClone(); }
class ByGeneric<T> { public T Pet = default!; }
struct Basket { public Cat Pet; }
class ByStruct { public Basket Basket = new() { Pet = new Cat() }; }
class ByInitializer { public static readonly ByInitializer Made = new() { Pet = new Dog() }; public Cat Pet = new(); }
class ByFinally { public Cat Pet = new(); }
class ByBox { public IAnimal Pet = new Cat(); }
class Carrier(Cat pet) : Exception { public Cat Pet = pet; }

abstract class Keeper { public abstract string Ask(Cat pet); public virtual Cat Fetch<T>() => new(); }
class CatKeeper : Keeper { public override string Ask(Cat pet) => pet.Sound(); }
class DogKeeper : Keeper { public override string Ask(Cat pet) => "no"; public override Cat Fetch<T>() => new Dog(); }

static class Program
{
    static Cat byRef = new(), byOut = new();
    [ThreadStatic] static Cat? perThread;

    [UnsafeAccessor(UnsafeAccessorKind.Field, Name = "pet")]
    static extern ref Cat PetOf(ByAccessor owner);

    [MethodImpl(MethodImplOptions.NoInlining)] static void Replace(ref Cat pet) => pet = new Dog();
    [MethodImpl(MethodImplOptions.NoInlining)] static void Give(out Cat pet) => pet = new Dog();
    [MethodImpl(MethodImplOptions.NoInlining)] static T Hide<T>(T value) => value;
    [MethodImpl(MethodImplOptions.NoInlining)] static string ViaDelegate(Cat pet) => pet.Sound();
    [MethodImpl(MethodImplOptions.NoInlining)] static string ViaPointer(Cat pet) => pet.Sound();
    [MethodImpl(MethodImplOptions.NoInlining)] static string ViaRecursion(Cat pet, int depth) => depth == 0 ? pet.Sound() : ViaRecursion(new Dog(), depth - 1);
    [MethodImpl(MethodImplOptions.NoInlining)] static string ViaArray(Cat[] pets) => pets[0].Sound();

    static async Task<string> AcrossAnAwait()
    {
        var pet = new Cat();
        string first = pet.Sound();
        pet = new Dog();
        await Task.Yield();
        return first + pet.Sound();
    }

    static IEnumerable<string> AcrossAYield()
    {
        for (var pet = new Cat(); ; pet = new Dog())
            yield return pet.Sound();
    }

    static string InAHandler()
    {
        var pet = new Cat();
        try
        {
            pet = new Dog();
            throw new Carrier(pet);
        }
        catch (Carrier carrier) when (pet.Sound() == "woof")
        {
            return pet.Sound() + carrier.Pet.Sound() + new Carrier(new Cat()).Pet.Sound();
        }
    }

    static void Fields()
    {
        var byRef = Hide(new ByRef());
        Replace(ref byRef.Pet);
        var byExchange = Hide(new ByExchange());
        Interlocked.Exchange(ref byExchange.Pet, new Dog());
        var bySpan = Hide(new BySpan());
        MemoryMarshal.CreateSpan(ref bySpan.Pet, 1).Fill(new Dog());
        var byAccessor = Hide(new ByAccessor());
        PetOf(byAccessor) = new Dog();
        var derived = Hide(new ByDerived());
        derived.Adopt();
        var byStruct = Hide(new ByStruct());
        byStruct.Basket = Hide(new Basket { Pet = new Dog() });
        var byBox = Hide(new ByBox());
        byBox.Pet = new Bird();
        var byFinally = Hide(new ByFinally());
        try { Console.Write(byFinally.Pet.Sound()); } finally { byFinally.Pet = new Dog(); }
        Console.WriteLine(Hide(byRef).Pet.Sound() + Hide(byExchange).Pet.Sound() + Hide(bySpan).Pet.Sound());
        Console.WriteLine(Hide(byAccessor).Pet.Sound() + Hide<ByBase>(derived).Pet.Sound() + Hide(byStruct).Basket.Pet.Sound());
        Console.WriteLine(Hide(byBox).Pet.Sound() + Hide(byFinally).Pet.Sound() + new ByClone { Pet = new Dog() }.Copy().Pet.Sound());
        Console.WriteLine(Hide(ByInitializer.Made).Pet.Sound() + Hide(new ByInitializer()).Pet.Sound());
        Console.WriteLine(Hide(new ByGeneric<Cat> { Pet = new Dog() }).Pet.Sound() + Hide(new ByGeneric<Cat> { Pet = new Cat() }).Pet.Sound());
    }

    static unsafe void Calls()
    {
        Console.WriteLine(ViaDelegate(new Cat()) + Hide<Func<Cat, string>>(ViaDelegate)(new Dog()));
        delegate*<Cat, string> pointer = &ViaPointer;
        Console.WriteLine(ViaPointer(new Cat()) + ((delegate*<Cat, string>)Hide((nint)pointer))(new Dog()));
        Console.WriteLine(ViaRecursion(new Cat(), 0) + ViaRecursion(new Cat(), 2) + ViaArray([new Cat()]) + ViaArray(new Dog[] { new() }));
        foreach (Keeper keeper in new Keeper[] { new CatKeeper(), new DogKeeper() })
        {
            Func<Cat, string> ask = keeper.Ask;
            Console.WriteLine(keeper.Ask(new Cat()) + Hide(ask)(new Dog()) + keeper.Fetch<int>().Sound());
        }
    }

    static void Main()
    {
        Fields();
        Calls();
        Replace(ref byRef);
        Give(out byOut);
        perThread = new Cat();
        Replace(ref perThread);
        Console.WriteLine(byRef.Sound() + byOut.Sound() + perThread.Sound());
        using var sounds = AcrossAYield().GetEnumerator();
        for (int count = 0; count < 2 && sounds.MoveNext(); count++)
            Console.Write(sounds.Current);
        Console.WriteLine(AcrossAnAwait().Result + InAHandler());
    }
}
