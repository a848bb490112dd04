<?xml version='1.0' encoding='utf-8'?>
<testsuites tests="3" failures="0" errors="0" skipped="0" time="0.017">
  <testsuite name="large" tests="3" failures="0" errors="0" skipped="0" time="0.017">
    <testcase name="STEP-1: More than a step's file holds" classname="large" time="0.010" />
    <testcase name="STEP-2: Bytes that are not text" classname="large" time="0.004" />
    <testcase name="STEP-3: A person looks" classname="large" time="0.003" />
  </testsuite>
</testsuites>
