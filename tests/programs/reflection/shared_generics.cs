// What generic code can learn of its reference types. The run-time compiler makes one copy for all of them.
// also: run-time
using System;
using System.Collections.Generic;
using System.Linq;
using System.Runtime.CompilerServices;

Probe<string, object>("text", new object());
Probe<object, object>("text", 1);
Probe<string, string>("a", "b");
Probe<IComparable, Cat[]>(1, [new Cat()]);
Probe<Animal, Cat>(new Cat(), new Cat());
Probe<Cat, Animal>(new Cat(), null);
Probe<List<Cat>, IEnumerable<Animal>>([], []);
Probe<Enum, Func<Cat>>(DayOfWeek.Monday, () => new Cat());
Probe<KeyValuePair<string, int>, KeyValuePair<string, int>>(default, default);
Probe<KeyValuePair<Cat, int>, KeyValuePair<string, int>>(default, default);
Console.WriteLine($"{Make<Cat>()} {Make<Animal>()} {Sound<Cat>()} {Sound<Animal>()} {Sound<Echo<Cat>>()}");
Console.WriteLine($"{Catches<ArgumentException>()} {Catches<FormatException>()} {Catches<Exception>()}");
Console.WriteLine($"{Filters("a")} {Filters(new Cat())}");

static void Probe<A, B>(A a, B b)
{
    Console.WriteLine($"{typeof(A).Name} and {typeof(B).Name}");
    Console.WriteLine($"  same: {typeof(A) == typeof(B)} {(object)typeof(A) == typeof(string)} {typeof(List<A>) != typeof(List<B>)} {typeof(A[]) == typeof(object[])} {typeof(A) == typeof(int)}");
    Console.WriteLine($"  kind: {typeof(A).IsValueType} {typeof(A).IsInterface} {typeof(B).IsArray} {typeof(A).IsGenericType} {typeof(A).IsEnum} {Type.GetTypeCode(typeof(A))}");
    Console.WriteLine($"  assignable: {typeof(A).IsAssignableFrom(typeof(B))} {typeof(A).IsAssignableTo(typeof(B))} {typeof(List<A>).IsAssignableTo(typeof(IEnumerable<B>))}");
    Console.WriteLine($"  casts: {a is B} {b is A} {"text" is A} {new Cat() is B} {(object)new List<A>() is IEnumerable<B>} {(object)new A[0] is B[]} {(object)1 is A}");
    Console.WriteLine($"  stores: {Attempt(() => ((object[])(object)new A[1])[0] = b)} {Attempt(() => (B)(object)a)}");
    Console.WriteLine($"  dispatch: {((IAnswer<B>)new Both<A, B>()).Answer()} {Ask<Pair<A, B>, B>(default)} {((object)new Picky() as IAnswer<A>)?.Answer()}");
    Console.WriteLine($"  statics: {++Counter<A>.Count} {++Counter<B>.Count} {++Counter<A>.OfThread} {Unsafe.AreSame(ref Counter<A>.Count, ref Counter<B>.Count)}");
    Console.WriteLine($"  delegates: {new Func<string>(Name<A>) == new Func<string>(Name<B>)} {new Func<string>(Name<B>)()} {new Func<string>(Name<A>).Method}");
    Console.WriteLine($"  comparers: {EqualityComparer<A>.Default.GetType().Name} {Comparer<B>.Default.GetType().Name} {new[] { a }.Contains(a)}");
    // Enough calls for the shared code to give way to the instantiation's own.
    Console.WriteLine($"  often: {Enumerable.Range(0, 3000).Count(_ => Is<B>(a))}");
}

static string Name<T>() => typeof(T).Name;
static bool Is<T>(object value) => value is T;
static T Make<T>() where T : new() => new();
static string Sound<T>() where T : INoisy => T.Sound;
static string Ask<T, TQuestion>(T asked) where T : IAnswer<TQuestion> => asked.Answer();

static string Attempt(Func<object> action)
{
    try { action(); return "ok"; }
    catch (SystemException error) { return error.GetType().Name; }
}

static string Catches<T>() where T : Exception => Attempt(() =>
{
    try { throw new ArgumentNullException(); }
    catch (T) { return null; }
});

static string Filters<T>(T value) => Attempt(() =>
{
    try { throw new ArgumentNullException(); }
    catch (ArgumentException) when (value is string) { return null; }
});

interface INoisy { static abstract string Sound { get; } }
interface IAnswer<in T> { string Answer(); }

class Animal : INoisy { static string INoisy.Sound => "grunt"; }
sealed class Cat : Animal, INoisy { static string INoisy.Sound => "miaow"; }
class Echo<T> : INoisy where T : INoisy { public static string Sound => T.Sound + T.Sound; }

class First<A> : IAnswer<A> { string IAnswer<A>.Answer() => "first"; }
sealed class Both<A, B> : First<A>, IAnswer<B> { string IAnswer<B>.Answer() => "second"; }
struct Pair<A, B> : IAnswer<B> { public string Answer() => typeof(A).Name; }

sealed class Picky : IAnswer<object>, IAnswer<string>
{
    string IAnswer<object>.Answer() => "anything";
    string IAnswer<string>.Answer() => "text";
}

static class Counter<T>
{
    public static int Count;
    [ThreadStatic] public static int OfThread;

    static Counter() => Console.WriteLine($"  counting {typeof(T).Name}");
}
