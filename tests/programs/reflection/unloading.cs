// A collectible context lives for as long as anything of it is in use, and is then freed. The plug-in is this assembly.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Linq.Expressions;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.Loader;
using System.Threading;

public record struct Point(int X, string Name);

public class Plugin : IComparable
{
    static readonly List<Plugin> all = [];
    static readonly byte[] ballast = new byte[100_000];
    [ThreadStatic] static Plugin ofThread;
    public static Action Finalized;

    ~Plugin() => Finalized?.Invoke();

    public int CompareTo(object other) => all.Count + ballast.Length;
    public static int Answer() => all.Count + 42;
    public static object Instance() => new Plugin();
    public static object Array() => new Point[1];
    public static object List() => new List<Point>();
    public static object Type() => typeof(Dictionary<string, Point[]>);
    public static object Assembly() => typeof(Plugin).Assembly;
    public static object Method() => typeof(Enumerable).GetMethod("Empty").MakeGenericMethod(typeof(Point));
    public static object Field() => typeof(Plugin).GetField("Finalized").FieldHandle;
    public static object Delegate() => new Func<int>(Answer);
    public static object Lambda() => Expression.Lambda<Func<int>>(Expression.Call(typeof(Plugin), "Answer", null)).Compile();

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static object Exception() => throw new InvalidOperationException();

    public static object Statics()
    {
        all.Add(ofThread = new Plugin());
        return new WeakReference(ballast);
    }

    public static object Running()
    {
        var (started, gate) = (new ManualResetEventSlim(), new ManualResetEventSlim());
        var thread = new Thread(() => { started.Set(); gate.Wait(); Console.WriteLine("still running: " + Answer()); });
        thread.Start();
        started.Wait();
        return (gate, thread);
    }

    public static object Work()
    {
        ofThread ??= new Plugin();
        var points = Enumerable.Range(0, 20).Select(x => new Point(x % 3, "p" + x)).ToList();
        IEnumerable<object> boxed = points.Cast<object>();
        try { Exception(); } catch (InvalidOperationException e) when (e.StackTrace.Contains("Plugin.Exception")) { points.Add(default); }
        return string.Join(" ", points.GroupBy(point => point.X).Select(group => group.Count())) + " " + boxed.OfType<Point>().First();
    }
}

static class Program
{
    static readonly byte[] Image = File.ReadAllBytes(typeof(Program).Assembly.Location);
    static object held;

    /// <summary>A thread that has ended leaves no stale words on a stack.</summary>
    static T Apart<T>(Func<T> work)
    {
        T result = default;
        var thread = new Thread(() => result = work());
        thread.Start();
        thread.Join();
        return result;
    }

    static WeakReference Call(string method)
    {
        var context = new AssemblyLoadContext(method, isCollectible: true);
        Type plugin = context.LoadFromStream(new MemoryStream(Image)).GetType("Plugin");
        try { held = plugin.GetMethod(method).Invoke(null, null); }
        catch (TargetInvocationException e) { held = e.InnerException; }
        context.Unload();
        return new WeakReference(context, trackResurrection: true);
    }

    static bool Survives(WeakReference context)
    {
        for (int i = 0; i < 10 && Apart(() => context.IsAlive); i++)
        {
            GC.Collect();
            GC.WaitForPendingFinalizers();
        }
        return Apart(() => context.IsAlive);
    }

    static object Use() => held switch
    {
        (ManualResetEventSlim gate, Thread thread) => Finish(gate, thread),
        IComparable instance => instance.CompareTo(null),
        Func<int> function => function(),
        Exception e => new StackTrace(e).GetFrame(0).GetMethod().Name,
        RuntimeFieldHandle field => FieldInfo.GetFieldFromHandle(field).Name,
        Assembly assembly => AssemblyLoadContext.GetLoadContext(assembly).Name,
        MethodInfo method => $"{method.IsCollectible} {method.Invoke(null, null)}",
        WeakReference statics => statics.IsAlive,
        _ => held.ToString(),
    };

    static string Finish(ManualResetEventSlim gate, Thread thread)
    {
        gate.Set();
        thread.Join();
        return "joined";
    }

    static WeakReference Generate(int number)
    {
        var assembly = AssemblyBuilder.DefineDynamicAssembly(new("Generated"), AssemblyBuilderAccess.RunAndCollect);
        TypeBuilder builder = assembly.DefineDynamicModule("Generated").DefineType("Number" + number, TypeAttributes.Public);
        ILGenerator il = builder.DefineMethod("GetHashCode", MethodAttributes.Public | MethodAttributes.Virtual, typeof(int), []).GetILGenerator();
        il.Emit(OpCodes.Ldc_I4, number);
        il.Emit(OpCodes.Ret);
        held = Activator.CreateInstance(builder.CreateType());
        return new WeakReference(held.GetType());
    }

    static void Main()
    {
        string[] kinds = ["Instance", "Array", "List", "Type", "Assembly", "Method", "Field", "Delegate", "Lambda", "Exception", "Running", "Statics"];
        foreach (string kind in kinds)
        {
            WeakReference context = Apart(() => Call(kind));
            Console.WriteLine($"{kind}: {Survives(context)} {Apart(() => Use().ToString())}");
            held = null;
            Console.WriteLine($"  dropped: {Survives(context)}");
        }

        // The ids and addresses of each round serve the next.
        var results = new HashSet<object>();
        for (int round = 0; round < 20; round++)
        {
            WeakReference context = Apart(() => Call("Work"));
            results.Add(held);
            WeakReference type = Apart(() => Generate(round));
            results.Add(Apart(() => held.GetHashCode() == round && held.ToString() == "Number" + round));
            held = null;
            results.Add(Survives(context) || Survives(type) ? "leaked" : "freed");
        }
        Console.WriteLine(string.Join(", ", results));
        Console.WriteLine(AppDomain.CurrentDomain.GetAssemblies().Count(assembly => assembly.IsCollectible));
    }
}
