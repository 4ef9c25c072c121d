//! The type system against the installed framework, with `dotnet` as the judge.

mod damage;
mod facts;
mod framework;
mod loading;
mod names;
