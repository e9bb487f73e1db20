-- Materialized views follow their tables.
-- Enter a statement in the box below, and see which views hear of it.
CREATE TABLE students(
    id INTEGER PRIMARY KEY, first_name TEXT, last_name TEXT, grade INTEGER);
CREATE TABLE registrations(student INTEGER, course TEXT);

INSERT INTO students VALUES
    (1, 'Sally', 'Fields', 1), (2, 'George', 'Tailor', 2), (3, 'Sally', 'Joel', 4);
INSERT INTO registrations VALUES
    (1, 'Logic'), (2, 'Logic'), (2, 'Compilers'), (3, 'Compilers'), (3, 'Databases');

CREATE MATERIALIZED VIEW sallies AS
    SELECT * FROM students WHERE first_name = 'Sally';

CREATE MATERIALIZED VIEW sallies_average AS
    SELECT avg(grade) AS grade FROM sallies;

CREATE MATERIALIZED VIEW courses AS
    SELECT course, count(*) AS students, avg(grade) AS average
    FROM students JOIN registrations ON student = id
    GROUP BY course;

SELECT * FROM courses ORDER BY average;
