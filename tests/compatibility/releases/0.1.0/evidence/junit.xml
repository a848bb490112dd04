<?xml version='1.0' encoding='utf-8'?>
<testsuites tests="3" failures="0" errors="0" skipped="0" time="0.047">
  <testsuite name="large" tests="3" failures="0" errors="0" skipped="0" time="0.047">
    <testcase name="STEP-1: More than a step's file holds" classname="large" time="0.023" />
    <testcase name="STEP-2: Bytes that are not text" classname="large" time="0.013" />
    <testcase name="STEP-3: A person looks" classname="large" time="0.011" />
  </testsuite>
</testsuites>
