using System.ComponentModel;
using System.ComponentModel.DataAnnotations;
using System.Linq.Expressions;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.Serialization;
using static Library;

/// <summary>Reflection, expression trees and generated code, as mappers and serialisers use them.</summary>
public static class Mirrors
{
    public interface ILender { int Lend(string member, int days); }

    public class Recorder : DispatchProxy
    {
        protected override object Invoke(MethodInfo? method, object?[]? arguments) => method!.Name.Length + (int)arguments![1]!;
    }

    [DataContract, Description("A reader")]
    public sealed class Member
    {
        [DataMember(Name = "name"), Required, StringLength(40)] public string Name { get; set; } = "x";
        [DefaultValue(3), Range(0, 9)] public int Loans { get; set; }
        public double Debt = 1;
    }

    public static T[] Twice<T>(T value) => [value, value];

    public static void Run()
    {
        Type[] types = [typeof(Book), typeof(Member), typeof(Author), typeof(Shelf), typeof(List<string>), typeof(Genre), typeof(int?), typeof(Book[])];
        ILender lender = DispatchProxy.Create<ILender, Recorder>();
        // Programs keep what they look up, and generate their code once.
        MemberInfo[][] members = [.. types.Append(typeof(Mirrors)).Select(type => type.GetMembers())];
        Book sample = Books(1)[0];
        for (int round = 0; round < 40; round++)
            Generate(sample);
        foreach (Book book in Books(Rounds(400)))
        {
            Inspect(Pick(types));
            object copy = Activator.CreateInstance(book.GetType())!, member = Activator.CreateInstance<Member>();
            foreach (PropertyInfo property in typeof(Book).GetProperties())
                property.SetValue(copy, property.GetValue(book));
            FieldInfo debt = typeof(Member).GetField(nameof(Member.Debt))!;
            debt.SetValue(member, debt.GetValue(member));
            Sink = typeof(Mirrors).GetMethod(nameof(Twice))!.MakeGenericMethod(book.IsLent ? typeof(string) : typeof(object)).Invoke(null, [book.Title]);
            Sink = (typeof(Author).GetConstructors()[0].Invoke(["a", 1, null]), Activator.CreateInstance(typeof(Author), "b", 2, "c"), lender.Lend("a", 2));
            Sink = (Activator.CreateInstance(typeof(List<>).MakeGenericType(Pick(types))), Array.CreateInstance(Pick(types), 2).GetValue(1), Type.GetType("System.Uri"));
            Sink = (TypeDescriptor.GetConverter(typeof(int)).ConvertFromInvariantString("12"), Validator.TryValidateObject(member, new(member), null, true));
        }
        GC.KeepAlive(members);
        dynamic loose = new System.Dynamic.ExpandoObject();
        for (loose.Count = 0; loose.Count < 50; loose.Count += 1)
            Sink = loose.Count.ToString();
        dynamic bound = sample;
        bound.Pages = bound.Authors[0].Born + 1;
        Sink = ((string)bound.Title.Substring(1), bound.Subjects.Count > 0, Twice(bound.Mass));
    }

    static void Inspect(Type type)
    {
        const BindingFlags All = BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.Instance | BindingFlags.Static;
        Sink = (type.FullName, type.IsValueType, type.IsEnum, type.IsPrimitive, type.BaseType, type.GetInterfaces(), Type.GetTypeCode(type), type.Assembly.GetName().Name);
        Sink = (Nullable.GetUnderlyingType(type), type.IsGenericType ? type.GetGenericArguments() : null, typeof(IComparable).IsAssignableFrom(type), type.GetElementType());
        foreach (MemberInfo member in type.GetMembers(All))
        {
            Sink = (member.Name, member.DeclaringType, member.IsDefined(typeof(ObsoleteAttribute)), member is MethodBase method ? method.GetParameters() : null);
            if (member is PropertyInfo property)
                Sink = (property.PropertyType, property.GetSetMethod(true), property.GetCustomAttributes(true), property.GetCustomAttribute<DataMemberAttribute>(), property.CustomAttributes.Count());
        }
        Sink = (type.GetCustomAttributes(), type.IsEnum ? Enum.GetNames(type) : null, type.GetConstructor(Type.EmptyTypes), type.GetFields(All));
    }

    static void Generate(Book sample)
    {
        int least = sample.Pages;
        Expression<Func<Book, object?>> written = book => book.Pages >= least && book.Title.StartsWith('K') ? new Author(book.Title, least, null) : book.Edition ?? 0;
        ParameterExpression target = Expression.Parameter(typeof(object)), value = Expression.Variable(typeof(Book));
        LabelTarget end = Expression.Label();
        Expression built = Expression.Block([value],
            Expression.Assign(value, Expression.Convert(target, typeof(Book))),
            Expression.Loop(Expression.IfThenElse(Expression.LessThan(Expression.Property(value, nameof(Book.Pages)), Expression.Constant(least + 3)),
                Expression.PostIncrementAssign(Expression.Property(value, nameof(Book.Pages))), Expression.Break(end)), end),
            Expression.Call(Expression.Property(value, nameof(Book.Title)), nameof(string.Trim), null),
            Expression.MemberInit(Expression.New(typeof(Member)), Expression.Bind(typeof(Member).GetProperty(nameof(Member.Loans))!, Expression.Constant(1))));
        Sink = (written.Compile()(sample), written.ToString(), Expression.Lambda<Func<object, object>>(built, target).Compile()(sample));
        Sink = new[] { sample }.AsQueryable().Where(book => book.Mass * 2 > least).Select(book => book.Title).ToList();

        MethodInfo getter = typeof(Book).GetProperty(nameof(Book.Pages))!.GetMethod!;
        var method = new DynamicMethod("Pages", typeof(object), [typeof(Book)], typeof(Book).Module, skipVisibility: true);
        ILGenerator il = method.GetILGenerator();
        il.Emit(OpCodes.Ldarg_0);
        il.Emit(OpCodes.Callvirt, getter);
        il.Emit(OpCodes.Box, typeof(int));
        il.Emit(OpCodes.Ret);
        Sink = (method.CreateDelegate<Func<Book, object>>()(sample), getter.CreateDelegate<Func<Book, int>>()(sample));
    }
}
